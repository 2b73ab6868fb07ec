"""Measuring a detector. A higher score means attack, and a score at or above the threshold is flagged.

Sorted scores are not sorted again, so sort once before asking for many figures.

References: ISO/IEC 30107-3; ISO/IEC 20059; Hanley and McNeil, "The meaning and use of the area under a
receiver operating characteristic (ROC) curve", 1982.
"""

from collections.abc import Sequence

import numpy as np

from bonaface.arrays import Floats

type Scores = Floats | Sequence[float]


def ascending(scores: Scores) -> Floats:
    """Return the scores sorted, as float64. There must be some, and all finite."""
    values = np.asarray(scores, dtype=np.float64).ravel()
    if not (values[:-1] <= values[1:]).all():
        values = np.sort(values)
    if not values.size or not np.isfinite(values[[0, -1]]).all():
        raise ValueError("Scores must be finite numbers, and each class needs at least one.")
    return values


def bpcer(bona_fide: Scores, threshold: float) -> float:
    """The share of bona fide scores that are flagged."""
    return _flagged(bona_fide, threshold) / len(bona_fide)


def apcer(attack: Scores, threshold: float) -> float:
    """The share of attack scores that are not flagged."""
    return (len(attack) - _flagged(attack, threshold)) / len(attack)


def error_curve(bona_fide: Scores, attack: Scores, thresholds: Floats | None = None) -> tuple[Floats, Floats]:
    """BPCER and APCER at each threshold: by default every distinct score, then one above them all."""
    genuine, attacks = ascending(bona_fide), ascending(attack)
    if thresholds is None:
        thresholds = np.append(np.union1d(genuine, attacks), np.inf)
    flagged = len(genuine) - genuine.searchsorted(thresholds)
    return flagged / len(genuine), attacks.searchsorted(thresholds) / len(attacks)


def auc(bona_fide: Scores, attack: Scores) -> float:
    """The chance that an attack scores above a bona fide sample. A tie counts half."""
    genuine, attacks = ascending(bona_fide), ascending(attack)
    below = genuine.searchsorted(attacks)
    tied = genuine.take(below, mode="clip") == attacks
    ties = genuine.searchsorted(attacks[tied], side="right") - below[tied]
    return (2 * int(below.sum()) + int(ties.sum())) / (2 * len(genuine) * len(attacks))


def _flagged(scores: Scores, threshold: float) -> int:
    values = ascending(scores)
    return len(values) - int(values.searchsorted(threshold))
