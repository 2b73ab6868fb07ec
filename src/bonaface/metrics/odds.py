"""Between a margin, which may be any number, and a score in [0, 1]."""

import numpy as np

from bonaface.arrays import Floats


def probability(margin: Floats | float) -> Floats:
    """The logistic function, without overflow."""
    score: Floats = np.exp(-np.logaddexp(0, -np.asarray(margin, np.float64)))
    return score


def log_odds(score: Floats | float) -> Floats:
    inside = np.clip(score, 1e-15, 1 - 1e-15)
    margin: Floats = np.log(inside / (1 - inside))
    return margin
