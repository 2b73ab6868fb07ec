"""How often morphs get through face matchers.

References: Scherhag et al., "Biometric Systems under Morphing Attacks: Assessment of Morphing Techniques and
Vulnerability Reporting", 2017; Venkatesh et al., "On the Influence of Ageing on Face Morph Attacks:
Vulnerability and Detection", 2020; Ferrara et al., "Morphing Attack Potential", 2022; ISO/IEC 20059.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics.intervals import Integers


@dataclass(frozen=True, slots=True)
class Attempts:
    """One matcher's decisions: a row for each contributor of each morph, and a column for each attempt."""

    matched: Integers
    """False past a row's last attempt."""
    made: Integers
    """How many attempts each row has."""
    starts: Integers
    """Each morph's first row. Its others follow."""

    def fewest_matches(self) -> Integers:
        """For each morph, how many attempts match for its least successful contributor."""
        return np.minimum.reduceat(self.matched.sum(1), self.starts)

    def fewest_attempts(self) -> Integers:
        return np.minimum.reduceat(self.made, self.starts)


def prodavg_mmpmr(attempts: Attempts) -> float:
    """The chance that all contributors match when each makes one attempt, drawn at random."""
    return float(np.multiply.reduceat(attempts.matched.sum(1) / attempts.made, attempts.starts).mean())


def fmmpmr(attempts: Attempts) -> float:
    """The share of paired attempts (each contributor's first, each one's second...) in which all match."""
    together = np.logical_and.reduceat(attempts.matched, attempts.starts)
    return float(together.sum() / attempts.fewest_attempts().sum())


def fmmpmr_all_attempts(attempts: Attempts) -> float:
    """The share of morphs that each contributor matches in every attempt."""
    return float(np.logical_and.reduceat(attempts.matched.sum(1) == attempts.made, attempts.starts).mean())


def attack_potential(matchers: Sequence[Attempts]) -> Floats:
    """Row r, column c: the share of morphs that c matchers accept in r attempts by each contributor.

    Both count from 1 and mean "at least". The rows stop at the fewest attempts that any contributor made.
    """
    matches = np.sort([attempts.fewest_matches() for attempts in matchers], axis=0)[::-1]
    rows = range(1, min(attempts.made.min() for attempts in matchers) + 1)
    return np.array([(matches >= needed).mean(1) for needed in rows])
