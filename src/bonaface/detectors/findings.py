"""The list of findings. Results, CSV columns, the terminal, the API, pages and reports follow from it.

To add one, write its detector's module and give it an entry here. Nothing heavy may be imported.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Reads = Literal["photo", "pair", "capture", "previous", "register"]


@dataclass(frozen=True, slots=True)
class FindingKind:
    label: str
    reads: Reads
    """What the detector scores: the document photo, the photo against a live capture, or the capture.

    The findings of a previous photo and of a register have no detector of their own.
    """
    loader: str
    """The module whose `load(name)` and `load_folder(folder)` return a `Detector`."""
    if_attack: str
    if_undetermined: str
    look_for: str = ""
    """Advice for the officer who reviews an attack."""
    methods: tuple[str, ...] = ()
    """The `method` of each kind of model folder that `loader` opens."""


FINDINGS = {
    "morph": FindingKind(
        label="Morphing",
        reads="photo",
        loader="bonaface.detectors.morph",
        if_attack="The photo shows signs of morphing.",
        if_undetermined="The photo could not be judged for morphing. Take it again.",
        look_for="Look for doubled edges, ghosted hair and irises, and skin that is smoother than the neck.",
        methods=("patch-networks",),
    ),
    "differential": FindingKind(
        label="Morphing, against the other face",
        reads="pair",
        loader="bonaface.detectors.differential",
        if_attack="Compared with the live capture, the photo appears to hold a second person.",
        if_undetermined="The photo could not be judged against the live capture. Take it again.",
        look_for="Compare moles, scars and the shapes of the nose and lips in the two faces.",
        methods=("fusion",),
    ),
    "liveness": FindingKind(
        label="Print, screen or mask",
        reads="capture",
        loader="bonaface.detectors.appearance",
        if_attack="The capture shows signs of a print, a screen or a mask.",
        if_undetermined="The capture could not be judged for liveness. Take it again.",
        look_for="Look for the edge of a sheet or a device, fingers, glare and stripes.",
        methods=("encoder-probe", "recapture-network"),
    ),
    "previous_morph": FindingKind(
        label="Morphing of the previous photo",
        reads="previous",
        loader="",
        if_attack="The previous photo shows signs of morphing.",
        if_undetermined="The previous photo could not be judged for morphing.",
        look_for="Look at the previous photo for doubled edges, and ghosted hair and irises.",
    ),
    "previous_differential": FindingKind(
        label="Morphing of the previous photo, against the new",
        reads="previous",
        loader="",
        if_attack="Compared with the new photo, the previous one appears to hold a second person.",
        if_undetermined="The previous photo could not be judged against the new one.",
        look_for="Look for features of the previous photo that the new one lacks.",
    ),
    "register": FindingKind(
        label="Search of the register",
        reads="register",
        loader="",
        if_attack="The photo does not agree with the register.",
        if_undetermined="The face could not be searched for in the register. Take the photo again.",
        look_for="Compare the face with the candidates' photos on file. Twins and relatives look alike.",
    ),
}


_MATCHES = {"match": "Face match", "previous_match": "Face match with the previous photo"}


def findings_that_read(*inputs: Reads) -> list[str]:
    """Return the names of the findings that are made from any of these inputs."""
    return [name for name, kind in FINDINGS.items() if kind.reads in inputs]


def detector_names() -> list[str]:
    """Return the names of the findings that have a detector of their own."""
    return [name for name, kind in FINDINGS.items() if kind.loader]


def score_labels() -> dict[str, str]:
    """Return the label of each part of a result that has a number and a threshold, in the order shown."""
    return {name: kind.label for name, kind in FINDINGS.items()} | _MATCHES


def score_of(part: Mapping[str, Any] | None) -> float | None:
    """Return the number of a serialised finding or match, if it has one."""
    return part.get("score", part.get("similarity")) if part else None
