"""Explaining a score to an officer: where the signs are, and how rare the score is among genuine photos."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.morph.view import CELL, FACE_CELLS, HEAD, HEAD_CELLS, RIM_CELLS
from bonaface.metrics.odds import probability

_CENTRES = {
    "the forehead": (144, 104),
    "the eye on the photo's left": (84, 164),
    "the eye on the photo's right": (204, 164),
    "the nose": (144, 220),
    "the cheek on the photo's left": (72, 244),
    "the cheek on the photo's right": (216, 244),
    "the mouth": (144, 288),
}
_REGIONS_NAMED = 2


def _regions() -> dict[str, Floats]:
    """The weight of each cell in each region. A cell of the face belongs to the nearest centre."""
    y, x = (np.indices(FACE_CELLS.shape) + 0.5) * CELL
    nearest = np.argmin([np.hypot(x - across, y - down) for across, down in _CENTRES.values()], axis=0)
    parts = {name: FACE_CELLS * (nearest == number) for number, name in enumerate(_CENTRES)}
    return parts | {"the hair, ears and outline": RIM_CELLS}


def strongest_regions(evidence: Floats) -> list[str]:
    """Return the names of the regions whose cells hold the most evidence on average, the strongest first."""
    means = {name: float(np.average(evidence, weights=cells)) for name, cells in _regions().items()}
    return sorted(means, key=lambda name: -means[name])[:_REGIONS_NAMED]


def rarity(score: float, genuine_scores: Sequence[float]) -> str:
    """Return a sentence on how many genuine photos in 1,000 reach `score`. `genuine_scores` ascend."""
    reached = len(genuine_scores) - bisect_left(genuine_scores, score)
    each = 1000 / len(genuine_scores)
    count = f"About {max(round(reached * each), 1)}" if reached else f"Fewer than {math.ceil(each)}"
    return f"{count} in 1,000 genuine photos score this high."


def heat_map(excess: Floats) -> Floats:
    """Return a map of the head's size in [0, 1], from each cell's log-odds over the threshold's.

    0.5 is the threshold. What lies above it is stretched so that the strongest cells stand out: a morphed
    face is often above it everywhere.
    """
    inside = excess[HEAD_CELLS > 0.5]
    low, high = max(np.median(inside), 0), max(inside.max(), 0.25)
    above = np.clip((excess - low) / max(high - low, 1e-3), 0, 1)
    heat = np.where(excess < 0, probability(excess), 0.5 + 0.5 * above**2) * HEAD_CELLS
    smooth = cv2.resize(heat.astype(np.float32), (HEAD.width, HEAD.height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.clip(smooth, 0, 1))
