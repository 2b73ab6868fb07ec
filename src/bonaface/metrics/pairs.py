"""Comparing every face with every other, and choosing a matcher's threshold from that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics.intervals import Integers
from bonaface.metrics.thresholds import threshold_for_bpcer


@dataclass(frozen=True, slots=True)
class Similarities:
    impostors: Floats
    """Of the pairs of different people."""
    mates: Floats
    """Of the pairs of two photos of one person."""


def pair_similarities(embeddings: Floats, subjects: Integers) -> Similarities:
    """Compare each pair of rows once. `embeddings` are unit vectors, and `subjects` numbers their people."""
    table = embeddings @ embeddings.T
    return Similarities(table[subjects[:, None] < subjects], table[np.triu(subjects[:, None] == subjects, 1)])


def threshold_for_fmr(groups: Mapping[str, Similarities], *, target: float, cautious: bool = False) -> float:
    """Return the lowest similarity that at most `target` of the impostors reach, in every group.

    `cautious` is as for `threshold_for_bpcer`.
    """
    return max(
        threshold_for_bpcer(each.impostors, target=target, cautious=cautious) for each in groups.values()
    )
