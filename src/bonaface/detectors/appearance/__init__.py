"""Telling a live face from a presentation attack: a print, a screen or a paper mask."""

from functools import cache
from pathlib import Path

from bonaface.detectors.appearance.network import AppearanceDetector
from bonaface.errors import UsageError
from bonaface.models.card import SHIPPED


@cache
def load(name: str = "liveness") -> AppearanceDetector:
    if name != "liveness":
        raise UsageError(f"'{name}' is not a detector. The shipped one for live captures is 'liveness'.")
    return load_folder(SHIPPED / name)


def load_folder(folder: Path) -> AppearanceDetector:
    """Load an appearance network, as `python -m bonaface.training.liveness` writes it."""
    return AppearanceDetector(folder)
