"""95% confidence intervals from resampling subjects: one person's photos succeed and fail together.

References: Bolle, Ratha and Pankanti, "Error analysis of pattern recognition systems: the subsets
bootstrap", 2004; Owen, "The pigeonhole bootstrap", 2007; Wilson, "Probable inference, the law of
succession, and statistical inference", 1927; Newcombe, "Interval estimation for the difference between
independent proportions", 1998.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats

type Integers = NDArray[Any]
type Drawn = tuple[float, Floats]
"""A figure, and its value in each draw of subjects."""

DRAWS = 1000

_Z = 1.959964
# Independent subjects stay independent when pooled at random, and pools keep the work small at any size.
_MOST_POOLS = 400
_MOST_UNITS = 4096
# Up to here it is quicker to add up rows than to count them by unit and multiply.
_FEW_ROWS = 4096


class Estimate(float):
    """A figure that can be used as any float, with its interval from `low` to `high`."""

    low: float
    high: float

    def __new__(cls, value: float, low: float = 0.0, high: float = 1.0) -> Self:
        estimate = super().__new__(cls, value)
        estimate.low, estimate.high = float(min(low, value)), float(max(high, value))
        return estimate


class Resampling:
    """Draws of subjects, with replacement, as a weight for each unit: a pool of subjects, or two pools.

    A row with two subjects, such as a morph, is weighted by the product of how often each was drawn.
    Subjects are numbered from 0, and -1 is none. A row with none is a subject of its own.
    """

    def __init__(self, first: Integers, second: Integers, *, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.first = np.where(first < 0, second, first)
        self.second = np.where(second < 0, self.first, second)
        alone = self.first < 0
        known = int(max(self.first.max(), self.second.max())) + 1
        self.subjects = known + int(alone.sum())
        self.first[alone] = self.second[alone] = np.arange(known, self.subjects, dtype=np.int32)
        shuffled = random.permutation(np.arange(self.subjects, dtype=np.int32))
        pools = min(self.subjects, _MOST_POOLS)
        while True:
            pool_of = shuffled % pools
            one, other = pool_of[self.first], pool_of[self.second]
            pairs = np.minimum(one, other) * pools + np.maximum(one, other)
            present = np.zeros(pools * pools, bool)
            present[pairs] = True
            if present.sum() <= _MOST_UNITS:
                break
            pools = pools * 2 // 3
        self.units = (present.cumsum() - 1).astype(np.int16)[pairs]
        drawn = random.multinomial(pools, np.full(pools, 1 / pools), DRAWS).astype(np.float32)
        low, high = np.divmod(np.flatnonzero(present), pools)
        self.weights = drawn.T[low] * np.where((low == high)[:, None], 1, drawn.T[high])

    def sample(self, scores: Floats, rows: Integers) -> Sample:
        """The `rows` of `scores`, which must be listed by rising score."""
        seen = np.zeros(self.subjects, bool)
        seen[self.first[rows]] = seen[self.second[rows]] = True
        return Sample(scores[rows], min(int(seen.sum()), len(rows)), self.units[rows], self.weights)


@dataclass(frozen=True, eq=False)
class Sample:
    """The sorted scores of one class, species or group."""

    scores: Floats
    subjects: int
    _units: Integers
    _weights: Floats

    def __len__(self) -> int:
        return len(self.scores)

    def drawn_shares_below(self, thresholds: Floats) -> Floats:
        """Draws x rising thresholds. A draw that holds none of these rows is NaN."""
        ends = np.append(self.scores.searchsorted(thresholds), len(self))
        edges, places = np.unique(np.append(0, ends), return_inverse=True)
        below = np.zeros((len(edges), DRAWS))
        for bin_, weights in enumerate(self._weights_between(edges)):  # Faster than `cumsum` down columns.
            np.add(below[bin_], weights, out=below[bin_ + 1])
        with np.errstate(invalid="ignore"):
            below /= below[-1]
        return np.asarray(below[places[1:-1]].T)

    def _weights_between(self, edges: Integers) -> Iterable[Floats]:
        """The weight in each draw of the rows from each edge to the next."""
        if len(self) <= _FEW_ROWS:
            return (self._weights[self._units[start:end]].sum(0) for start, end in pairwise(edges))
        used, units = self._own_units
        bins = len(edges) - 1
        cells = np.repeat(np.arange(bins) * len(used), np.diff(edges))
        cells += units
        counts = np.bincount(cells, minlength=bins * len(used)).reshape(bins, -1).astype(np.float32)
        return np.asarray(counts @ self._weights[used])

    @cached_property
    def _own_units(self) -> tuple[Integers, Integers]:
        """The units that occur in this sample, and each row's place among them."""
        used = np.bincount(self._units) > 0
        return np.flatnonzero(used), (used.cumsum() - 1).astype(np.int16)[self._units]

    def thresholds_near(self, threshold: float) -> Floats:
        """Every score close to `threshold`, and ever fewer further off: enough to choose it again."""
        places = self.scores.searchsorted(threshold) + self._steps
        return np.asarray(self.scores.take(places, mode="clip"))

    @cached_property
    def _steps(self) -> Integers:
        steps = np.unique(np.geomspace(1, len(self), 100).round().astype(int))
        return np.concatenate([-steps, [0], steps])


def estimate(value: float, draws: Floats, *samples: Sample) -> Estimate:
    """A figure of `samples`, with the middle 95% of its `draws`.

    Draws cannot show an error that never happened. So a figure of 0 or 1 gets the binomial interval for the
    number of subjects, and the interval of one sample's rate is never narrower than the binomial one.
    """
    draws = draws[~np.isnan(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (0.0, 1.0)
    subjects = min(sample.subjects for sample in samples)
    low, high = (value + (end - value) * _widening(subjects) for end in (low, high))
    if value in (0, 1):
        least = binomial_interval(value, subjects)
    elif len(samples) == 1 or subjects == 1:
        least = binomial_interval(value, min(map(len, samples)))
    else:
        least = (value, value)
    return Estimate(value, max(min(low, least[0]), 0), min(max(high, least[1]), 1))


def _widening(subjects: int) -> float:
    """Draws from few subjects vary too little. This is Student's correction, with t as a series."""
    if (freedom := subjects - 1) < 1:
        return 1.0
    t = _Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 1.590 / freedom**4
    return t / _Z * math.sqrt(subjects / freedom)


def binomial_interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's interval for a rate among `count` independent trials."""
    centre = (rate * count + _Z**2 / 2) / (count + _Z**2)
    radius = _Z * math.sqrt(rate * (1 - rate) * count + _Z**2 / 4) / (count + _Z**2)
    return (centre - radius if rate > 0 else 0.0), (centre + radius if rate < 1 else 1.0)


def largest(estimates: list[Estimate]) -> Estimate:
    return Estimate(max(estimates), max(each.low for each in estimates), max(each.high for each in estimates))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first - second`, for rates of different people."""
    gap = first - second
    below = math.hypot(first - first.low, second.high - second)
    above = math.hypot(first.high - first, second - second.low)
    return Estimate(gap, gap - below, gap + above)


def paired_difference(first: Drawn, second: Drawn, subjects: int) -> tuple[Estimate, float]:
    """`first - second` for figures of the same `subjects` in the same draws, and its two-sided p-value.

    This is Student's test, with the standard error taken from the draws.
    """
    from scipy import special

    gap, gaps = first[0] - second[0], first[1] - second[1]
    gaps = gaps[~np.isnan(gaps)]
    if subjects < 2 or not len(gaps):
        return Estimate(gap, -1, 1), 1.0
    # No test can say more than that all the subjects fell on one side.
    least_p = 2.0 ** (1 - subjects)
    if (error := float(gaps.std()) * math.sqrt(subjects / (subjects - 1))) < 1e-9:
        # The draws cannot show a disagreement that never happened.
        radius, p = binomial_interval(0, subjects)[1], least_p if abs(gap) > 1e-9 else 1.0
    else:
        radius = error * float(special.stdtrit(subjects - 1, 0.975))
        p = max(2 * float(special.stdtr(subjects - 1, -abs(gap) / error)), least_p)
    return Estimate(gap, max(gap - radius, -1), min(gap + radius, 1)), p
