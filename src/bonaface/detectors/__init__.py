"""What a detector is, and finding one by name or folder."""

import os
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Protocol, cast, runtime_checkable

from bonaface.detectors.findings import FINDINGS, detector_names
from bonaface.errors import UsageError

if TYPE_CHECKING:
    from bonaface.arrays import Floats, Pixels
    from bonaface.face import Portrait
    from bonaface.models.card import Task

type DetectorSource = str | os.PathLike[str]

_opening = defaultdict[str, RLock](RLock)


class Detector(Protocol):
    @property
    def identity(self) -> str:
        """The model's name and digest, as in "morph@0123456789ab"."""

    @property
    def task(self) -> Task:
        """The name of the finding that it makes."""

    @property
    def threshold(self) -> float: ...

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        """Return a value in [0, 1], higher for an attack. Only a differential detector reads `live`."""


@runtime_checkable
class Explainer(Protocol):
    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """Return the score, the face as the detector saw it, and a heat map as in `Evidence`."""


@runtime_checkable
class Restorer(Protocol):
    def restore(self, portrait: Portrait, live: Portrait) -> Pixels:
        """Return the photo's face with the live person taken out."""


def load_detector(source: DetectorSource) -> Detector:
    """Load a shipped detector by name, such as "differential-demorph", or a trained model's folder."""
    from bonaface.models.card import CARD_FILE

    names = detector_names()
    if source not in names and (card := Path(source) / CARD_FILE).is_file():
        return _load_folder(card.parent.resolve() / CARD_FILE, card.stat().st_mtime_ns)
    if isinstance(source, str) and (name := source.partition("-")[0]) in names:
        with _opening[name]:  # Threads that start together open it once.
            return cast(Detector, import_module(FINDINGS[name].loader).load(source))
    raise UsageError(
        f"'{source}' is not a detector: give {', '.join(names)}, or a folder written by 'bonaface train'."
    )


@cache
def _load_folder(card: Path, _changed_at: int) -> Detector:
    from bonaface.models.card import CardMethod

    method = CardMethod.read(card).method
    for kind in FINDINGS.values():
        if method in kind.methods:
            return cast(Detector, import_module(kind.loader).load_folder(card.parent))
    return cast(Detector, import_module("bonaface.detectors.baselines").load_trained(card.parent))
