"""Telling a live face from a presentation attack: a print, a screen or a mask."""

from functools import cache
from pathlib import Path

from bonaface.detectors.appearance import network
from bonaface.detectors.appearance.probe import ProbeDetector
from bonaface.errors import UsageError
from bonaface.models.card import CARD_FILE, SHIPPED, CardMethod

AppearanceDetector = ProbeDetector | network.NetworkDetector


@cache
def load(name: str = "liveness") -> ProbeDetector:
    if name != "liveness":
        raise UsageError(f"'{name}' is not a detector. The shipped one for live captures is 'liveness'.")
    return ProbeDetector(SHIPPED / name)


def load_folder(folder: Path) -> AppearanceDetector:
    """Load a folder that `python -m bonaface.training.liveness` wrote, in this release or an earlier one."""
    is_network = CardMethod.read(folder / CARD_FILE).method == network.METHOD
    return network.NetworkDetector(folder) if is_network else ProbeDetector(folder)
