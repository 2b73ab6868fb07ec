"""Simulated participants, for power estimates and for trying the analysis.

Each answers by signal detection: the evidence that a pair differs is normal, and four criteria cut it into
the five ratings. People differ in skill and caution, and all see the same pairs, some harder than others.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

from bonaface.arrays import Floats
from bonaface.datasets import write_table
from bonaface.errors import UsageError
from bonaface.files import check_output
from bonaface.study.folder import IMAGE_TYPES, SCALE_POINTS
from bonaface.study.responses import COLUMNS, SIMULATED
from bonaface.study.statistics import mixed_anova, own_group_advantage, rating_auc

ALPHA = 0.05
DEFAULT_EFFECT = 0.05
"""About what the paper's three-way interaction comes to."""
AUC_RANGE = (0.5, 0.99)
MAX_ANSWERS = 10**6

TESTS = (
    "participant_group:face_group",
    "participant_group:face_group:image_type",
    "own_group_advantage_on_morphs",
)

# All in units of the noise in one look at one pair.
_CRITERIA = np.array([-1.3, -0.2, 0.2, 1.3])
_SKILL_SD, _CAUTION_SD = 0.3, 0.4
# This gives about the paper's error variance in the three-way term.
_PAIR_SD = 1.0


@dataclass(frozen=True, kw_only=True)
class Design:
    """The defaults are the paper's."""

    participants: tuple[int, ...] = (30, 30)
    """The size of each participant group. The first group's own faces are the first face group, and so on."""
    face_groups: int = 2
    pairs_per_cell: int = 8
    """For each face group, image type and identity."""
    baseline_auc: float = 0.841
    morph_auc: float = 0.725
    effect: float = DEFAULT_EFFECT
    """How much lower the AUC is on other groups' morphs than on one's own group's."""

    def __post_init__(self) -> None:
        if len(self.participants) < 2 or self.face_groups < 2 or min(self.participants) < 2:
            raise UsageError("An other-group effect needs two groups or more, of two participants or more.")
        if not 0 < self.answers <= MAX_ANSWERS:
            raise UsageError(
                f"A simulated study may have up to {MAX_ANSWERS:,} answers, not {self.answers:,}."
            )
        reach = abs(self.effect) / 2
        low, high = AUC_RANGE
        if not (
            low <= self.baseline_auc <= high
            and low <= self.morph_auc - reach
            and self.morph_auc + reach <= high
        ):
            raise UsageError(f"Each AUC, with half the effect on either side, must lie from {low} to {high}.")

    @property
    def answers(self) -> int:
        return sum(self.participants) * self.face_groups * 4 * self.pairs_per_cell

    @cached_property
    def membership(self) -> Floats:
        return np.repeat(np.arange(len(self.participants)), self.participants)

    @cached_property
    def difficulties(self) -> Floats:
        """Each cell has the same spread of pairs, so that no cell is easier by luck."""
        quantiles = (np.arange(self.pairs_per_cell) + 0.5) / self.pairs_per_cell
        return np.asarray(_PAIR_SD * ndtri(quantiles))

    @cached_property
    def sensitivity(self) -> Floats:
        """d' by participant, face group and image type, such that the expected AUCs are the design's."""
        own = self.membership[:, None] == np.arange(self.face_groups)
        morph = self.morph_auc + self.effect * (own - 0.5)
        wanted = np.stack([np.full(own.shape, self.baseline_auc), morph], axis=-1)
        grid = np.linspace(0, 8, 81)
        return np.asarray(np.interp(wanted, _expected_auc(grid, self.difficulties), grid))


@dataclass(frozen=True, slots=True)
class Power:
    design: Design
    runs: int
    power: Mapping[str, float]
    """For each of `TESTS`, the share of simulated studies in which it was significant."""
    alpha: float = ALPHA
    simulated: bool = True


def _expected_auc(sensitivity: Floats, difficulties: Floats) -> Floats:
    """Averaged over skill and caution, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(7)
    skilled = sensitivity[:, None, None, None] + _SKILL_SD * nodes[:, None, None]
    centres = skilled * [0.5, -0.5] + _CAUTION_SD * nodes[:, None]
    below = sum(ndtr(_CRITERIA - centres[..., None] - each) for each in difficulties) / len(difficulties)
    shares = np.diff(below, prepend=0, append=1)
    return np.asarray(rating_auc(shares) @ weights @ weights / weights.sum() ** 2)


def draw_ratings(design: Design, random: np.random.Generator) -> Floats:
    """One study's ratings from 0, by participant, face group, image type, identity and pair."""
    shape = (*design.sensitivity.shape, 2, design.pairs_per_cell)
    skill, caution = random.standard_normal((2, shape[0], 1, 1, 1))
    centres = (design.sensitivity[..., None] + _SKILL_SD * skill) * [0.5, -0.5] + _CAUTION_SD * caution
    return np.asarray(
        _CRITERIA.searchsorted(random.normal(centres[..., None] + design.difficulties, size=shape))
    )


def auc_of(ratings: Floats) -> Floats:
    return rating_auc(np.stack([(ratings == point).sum(-1) for point in range(SCALE_POINTS)], axis=-1))


def estimate_power(design: Design, *, runs: int = 1000, seed: int = 0) -> Power:
    """Analyse many simulated studies as real ones are. With no effect, this is the rate of false findings."""
    random, found = np.random.default_rng(seed), np.zeros(len(TESTS))
    own = {group: group for group in range(min(len(design.participants), design.face_groups))}
    for _ in range(runs):
        auc = auc_of(draw_ratings(design, random))
        p_values = {term.term: term.p_greenhouse_geisser for term in mixed_anova(auc, design.membership)}
        p_values[TESTS[-1]] = own_group_advantage(auc[..., 1], design.membership, own).p
        found += [(p := p_values[test]) is not None and p < ALPHA for test in TESTS]
    return Power(design, runs, dict(zip(TESTS, (found / runs).tolist(), strict=True)))


def write_simulated(path: Path, design: Design, groups: Sequence[str], *, seed: int = 0) -> None:
    """Write one simulated study's answers, each row marked as simulated."""
    check_output(path, kind="empty: it may hold real answers")
    ratings = draw_ratings(design, np.random.default_rng(seed))
    columns = (*COLUMNS, SIMULATED)

    def rows() -> Iterator[dict[str, object]]:
        for (who, face, kind, same, _), rating in zip(
            product(*map(range, ratings.shape)), ratings.flat, strict=True
        ):
            person = f"{SIMULATED}-{who + 1:03}", groups[design.membership[who]]
            cells = (*person, groups[face], IMAGE_TYPES[kind], bool(same), rating + 1, True)
            yield dict(zip(columns, cells, strict=True))

    write_table(path, columns, rows())
