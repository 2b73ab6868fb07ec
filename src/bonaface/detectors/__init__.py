"""Finding a detector by name or folder."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast, runtime_checkable

from bonaface.arrays import Floats, Pixels
from bonaface.errors import UsageError
from bonaface.face import Portrait
from bonaface.json_files import JsonFile
from bonaface.models.card import CARD_FILE, Task

DetectorSource = str | os.PathLike[str]


class Detector(Protocol):
    @property
    def identity(self) -> str:
        """The model's name and digest, as in "morph@0123456789ab"."""

    @property
    def task(self) -> Task: ...

    @property
    def threshold(self) -> float: ...

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        """Return a value in [0, 1], higher for an attack. Only a differential detector reads `live`."""


@runtime_checkable
class Explainer(Protocol):
    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """Return the score, the face as the detector saw it, and a heat map as in `Evidence`."""


# Each package has `load(name)`. "differential-demorph" belongs to the package of "differential".
_PACKAGES = {"morph": "morph", "differential": "differential", "liveness": "appearance"}
# These have `load_folder(folder)`. Every other method is a baseline.
_PACKAGES_BY_METHOD = {
    "patch-networks": "morph",
    "patch-resnet": "morph",
    "fusion": "differential",
    "recapture-network": "appearance",
}


def load_detector(source: DetectorSource) -> Detector:
    """Load a shipped detector by name, or a folder written by `bonaface train`."""
    family = source.partition("-")[0] if isinstance(source, str) else None
    if (Path(source) / CARD_FILE).is_file() and source not in _PACKAGES:
        card = Path(source).resolve() / CARD_FILE
        return _trained(card.parent, card.stat().st_mtime_ns)
    if family in _PACKAGES:
        return cast(Detector, import_module(f"bonaface.detectors.{_PACKAGES[family]}").load(source))
    raise UsageError(
        f"'{source}' is not a detector: give {', '.join(_PACKAGES)}, or a folder written by 'bonaface train'."
    )


@cache
def _trained(folder: Path, _changed_at: int) -> Detector:
    if package := _PACKAGES_BY_METHOD.get(_Method.read(folder / CARD_FILE).method):
        return cast(Detector, import_module(f"bonaface.detectors.{package}").load_folder(folder))
    from bonaface.detectors.baselines import load_trained

    return load_trained(folder)


class _Method(JsonFile, extra="ignore"):
    method: str
