"""Choosing a threshold. None of these ever separates equal scores."""

import math
from bisect import bisect_left

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics.rates import Scores, apcer, ascending, bpcer

# 0.29 * 100 is a little under 29 in floating point.
ROUNDING = 1e-9


def samples_needed(rate: float) -> int:
    """The fewest samples among which `rate` is at least one error."""
    return math.ceil(1 / rate - ROUNDING)


def threshold_for_bpcer(bona_fide: Scores, *, target: float, cautious: bool = False) -> float:
    """Return the lowest threshold that flags at most `target` of the bona fide scores.

    A `cautious` one is expected to keep the target on new samples too: with k of n scores flagged, a new one
    has a chance of (k + 1) / (n + 1) to be. With too few scores for that, it flags none of them.
    """
    genuine = ascending(bona_fide)
    if cautious and 0 < target < 1:
        target = max(target - (1 - target) / len(genuine), 0)
    return math.nextafter(genuine[-1 - _errors_allowed(len(genuine), target)], math.inf)


def threshold_for_apcer(*species: Scores, target: float, cautious: bool = False) -> float:
    """Return the highest threshold that misses at most `target` of each species' attack scores.

    A `cautious` one misses the same scores but lies just above them, as bob's does. On new attacks it is
    expected to keep the target, which the highest exceeds by up to one attack.
    """
    chosen = []
    for attacks in map(ascending, species):
        highest = attacks[_errors_allowed(len(attacks), target)]
        missed = attacks.searchsorted(highest)
        chosen.append(math.nextafter(attacks[missed - 1], math.inf) if cautious and missed else highest)
    return float(min(chosen))


def threshold_for_eer(bona_fide: Scores, attack: Scores) -> float:
    """Return the threshold at which BPCER and APCER are closest, midway between two neighbouring scores."""
    genuine, attacks = ascending(bona_fide), ascending(attack)

    def errors(threshold: float) -> tuple[int, int]:
        """BPCER and APCER over a common denominator, so that they compare exactly."""
        flagged = len(genuine) - int(genuine.searchsorted(threshold))
        return flagged * len(attacks), int(attacks.searchsorted(threshold)) * len(genuine)

    def crossed(threshold: float) -> bool:
        false_alarms, misses = errors(threshold)
        return misses >= false_alarms

    def distance(threshold: float) -> tuple[int, int]:
        false_alarms, misses = errors(threshold)
        return abs(false_alarms - misses), false_alarms + misses

    below, above = -math.inf, math.nextafter(max(genuine[-1], attacks[-1]), math.inf)
    for scores in (genuine, attacks):
        between = scores[scores.searchsorted(below, "right") : scores.searchsorted(above)]
        place = bisect_left(between, True, key=crossed)
        below = between[place - 1] if place else below
        above = between[place] if place < len(between) else above
    return _midway_down(min(below, above, key=distance), genuine, attacks)


def threshold_for_lowest_hter(bona_fide: Scores, attack: Scores) -> float:
    """Return the threshold with the lowest mean of BPCER and APCER, midway between two scores."""
    genuine, attacks = ascending(bona_fide), ascending(attack)
    # Among equal attack scores the first has the true count of misses, and the rest only look worse.
    cost = np.arange(len(attacks)) * len(genuine) - genuine.searchsorted(attacks) * len(attacks)
    return _midway_down(attacks[cost.argmin()], genuine, attacks)


def equal_error_rate(bona_fide: Scores, attack: Scores) -> float:
    """The mean of BPCER and APCER where they are closest."""
    genuine, attacks = ascending(bona_fide), ascending(attack)
    threshold = threshold_for_eer(genuine, attacks)
    return (bpcer(genuine, threshold) + apcer(attacks, threshold)) / 2


def mirror_threshold(threshold: float) -> float:
    """Carry a threshold over to negated scores, or back, so that each score stays on its side."""
    return math.nextafter(-threshold, math.inf) + 0.0


def _errors_allowed(count: int, target: float) -> int:
    if not 0 <= target < 1:
        raise ValueError(f"A target rate must be at least 0 and below 1, not {target}.")
    return min(math.floor(count * target + ROUNDING), count - 1)


def _midway_down(threshold: float, *classes: Floats) -> float:
    """Move a threshold halfway to the next lower score. No decision changes, and new scores get a margin."""
    below = [scores[place - 1] for scores in classes if (place := scores.searchsorted(threshold))]
    if not below:
        return float(threshold)
    return float(max(max(below) / 2 + threshold / 2, math.nextafter(max(below), math.inf)))
