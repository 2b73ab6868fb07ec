"""A score file, turned so that higher means attack and divided into its classes, species and groups."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bonaface.datasets.columns import Category, Codes
from bonaface.datasets.scores import ScoreFile
from bonaface.errors import TableError
from bonaface.metrics import auc, mirror_threshold
from bonaface.metrics.intervals import Resampling, Sample
from bonaface.results import Outcome

UNSPECIFIED = "unspecified"


@dataclass(frozen=True, slots=True)
class Count:
    """The rows of one class or species. Error rates are shares of those that have a score."""

    rows: int
    failed: int
    subjects: int
    outcomes: Mapping[str, float] | None
    """The share of all rows with each outcome, where the file has them."""


class Strata:
    """The samples hold only rows with a score, and a class or species without any is empty."""

    def __init__(self, file: ScoreFile, *, mirrored: bool, seed: int = 0) -> None:
        self.file, self.mirrored = file, mirrored
        self.scores = -file.scores if mirrored else file.scores
        self.failed = np.isnan(file.scores)
        if self.failed.all():
            raise TableError(f"{file.name} has no scores: every row failed.")
        self._resampling = Resampling(file.subject, file.second_subject, seed=seed)
        self._rising = self.scores.argsort().astype(np.int32)[: np.count_nonzero(~self.failed)]
        self.bona_fide, self.attack = self.sample(~file.is_attack), self.sample(file.is_attack)
        kinds = members(file.species, file.is_attack)
        self.species = {
            name: self.attack if len(kinds) == 1 else self.sample(self.of_species(code))
            for name, code in kinds.items()
        }

    @property
    def scored_species(self) -> list[Sample]:
        return [sample for sample in self.species.values() if sample]

    def of_species(self, code: int) -> Codes:
        return np.asarray(self.file.is_attack & (self.file.species.codes == code))

    def rising(self, rows: Codes) -> Codes:
        """The numbers of those `rows` (a mask) that have a score, the most bona fide first."""
        return np.asarray(self._rising[rows[self._rising]])

    def sample(self, rows: Codes) -> Sample:
        return self._resampling.sample(self.scores, self.rising(rows))

    def convert(self, threshold: float) -> float:
        """Carry a threshold from the file's scale to this one, or back."""
        return mirror_threshold(threshold) if self.mirrored else threshold

    def stated(self, threshold: float) -> float:
        """A threshold on the file's scale, without the noise in its last digits if no decision changes."""
        exact = self.convert(threshold)
        short = float(f"{exact:.12g}")
        both = [threshold, self.convert(short)]
        differs = any(np.ptp(each.scores.searchsorted(both)) for each in (self.bona_fide, self.attack))
        return exact if differs else short

    def count(self, rows: Codes, sample: Sample) -> Count:
        total = int(rows.sum())
        return Count(total, total - len(sample), sample.subjects, self.outcomes(rows))

    def outcomes(self, rows: Codes) -> dict[str, float] | None:
        """The share of `rows` with each outcome, where the file has them."""
        if not (outcomes := self.file.outcomes) or not rows.any():
            return None
        tally = np.bincount(outcomes.codes[rows] + 1, minlength=len(outcomes.names) + 1)[1:]
        found = dict(zip(map(str.lower, outcomes.names), (tally / rows.sum()).tolist(), strict=True))
        return {outcome.value: found.get(outcome, 0.0) for outcome in reversed(Outcome)}

    def reversal(self) -> tuple[float, bool] | None:
        """If attacks score as less suspicious than bona fide samples: the AUC, and whether that is clear."""
        genuine, attacks = len(self.bona_fide), len(self.attack)
        if not genuine or not attacks or (area := auc(self.bona_fide.scores, self.attack.scores)) >= 0.5:
            return None
        by_chance = math.sqrt((genuine + attacks + 1) / (12 * genuine * attacks))
        return area, area < max(0.5 - 3 * by_chance, 0.2)


def members(category: Category, rows: Codes) -> dict[str, int]:
    """The code of each value that occurs in `rows`, by name and in order of name."""
    present = np.flatnonzero(np.bincount(category.codes[rows] + 1)) - 1
    blank = UNSPECIFIED if UNSPECIFIED not in category.names else f"({UNSPECIFIED})"
    names = {(category.names[code] if code >= 0 else blank): code for code in present.tolist()}
    return {name: names[name] for name in sorted(names, key=str.casefold)}
