"""Thresholds for a rate of false hits per search, from the register's size and the search's own scores.

On a sphere, the share of strangers that reach the similarity s falls as a power of 1 - s². So their
`depth`, -ln(1 - s²), has an exponential tail, and each further `scale` of depth leaves 1/e of them.

References: Hill, "A Simple General Approach to Inference About the Tail of a Distribution", 1975; Scheirer
et al., "Meta-Recognition: The Theory and Practice of Recognition Score Analysis", 2011.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonaface.arrays import Floats

FALSE_HIT_RATE = 0.01
"""Per search, if everyone in the register were of the population that the matcher separates worst."""

_NEIGHBOURHOOD_RATE = FALSE_HIT_RATE / 10  # Look-alikes are commoner than a fitted tail predicts.
_SECOND_PERSON_ALLOWANCE = 4  # A morph holds only half of them, whereas a second identity matches with ease.
_NEIGHBOUR_RANK = 30
_LEAST_STRANGERS = 100
_TAIL, _OUTLIERS = 100, 3


class OperatingPoint(NamedTuple):
    """A matcher's threshold for one pair, and the false match rate that it has in its worst population."""

    threshold: float
    false_match_rate: float


class Thresholds(NamedTuple):
    same_face: float
    second_person: float


def thresholds_for(
    point: OperatingPoint,
    size: int,
    *,
    usual_scale: float,
    strangers: Floats,
    strangers_to_rest: Floats,
    neighbours: Sequence[float],
) -> Thresholds:
    """Return the thresholds for one search among `size` faces.

    `strangers` are the face's similarities to a sample of the register, and `strangers_to_rest` those of what
    is left of it without its holder. `neighbours` are its similarities to the nearest subjects, best first.
    `usual_scale` is the `tail_scale` of a typical face in the register.
    """
    if len(strangers) < _LEAST_STRANGERS:
        return Thresholds(point.threshold, point.threshold)
    # By size: this holds also for a population with too few faces in the register to show how alike they are.
    expected = max(size * point.false_match_rate / FALSE_HIT_RATE, 1)
    depth = _depth(point.threshold) + usual_scale * math.log(expected)
    if len(neighbours) >= _NEIGHBOUR_RANK:  # By this face's own neighbours, where they crowd it.
        crowding = _depth(neighbours[_NEIGHBOUR_RANK - 1])
        depth = max(depth, crowding + tail_scale(strangers) * math.log(_NEIGHBOUR_RANK / _NEIGHBOURHOOD_RATE))
    # Without a ceiling, a face that is enrolled under very many names would hide among its own copies.
    depth = min(depth, _depth((1 + point.threshold) / 2))

    # The rest's scores have another centre and spread, so the threshold is carried over to their scale.
    (middle, top), (rest_middle, rest_top) = (
        (np.median(scores), _highest(scores).mean()) for scores in (strangers, strangers_to_rest)
    )
    lenient = _similarity(depth - usual_scale * math.log(_SECOND_PERSON_ALLOWANCE))
    second = rest_middle + (lenient - middle) * (rest_top - rest_middle) / max(top - middle, 1e-6)
    return Thresholds(_similarity(depth), float(np.clip(second, point.threshold / 2, 1)))


def tail_scale(strangers: Floats) -> float:
    """Estimate the tail's scale from similarities of strangers. It is 0 if they are too few to tell."""
    if len(strangers) < _LEAST_STRANGERS:
        return 0.0
    tail = _depth(_highest(strangers))
    return float((np.arange(1, len(tail)) * -np.diff(tail))[_OUTLIERS:].mean())


def _highest(scores: Floats) -> Floats:
    return np.sort(scores)[::-1][: min(_TAIL, len(scores) // 4)]


def _depth(similarity: float | Floats) -> Floats:
    return np.asarray(-np.log1p(-(np.clip(np.asarray(similarity, float), 0, 1 - 1e-9) ** 2)))


def _similarity(depth: float | Floats) -> float:
    return math.sqrt(-math.expm1(-max(float(depth), 0)))
