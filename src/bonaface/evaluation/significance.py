"""Is one detector better than another? A paired test on the inputs that both scored, resampled by person."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bonaface.datasets.scores import ScoreFile
from bonaface.errors import TableError
from bonaface.evaluation.measurement import Measurement
from bonaface.evaluation.performance import Evaluation
from bonaface.evaluation.scored_files import ScoredFiles, scored_files
from bonaface.metrics import estimates
from bonaface.metrics.intervals import Drawn, Estimate, Integers, Resampling, paired_difference


@dataclass(frozen=True, slots=True)
class Difference:
    first: float
    second: float
    difference: Estimate
    """`second - first`."""
    p: float


@dataclass(frozen=True, slots=True)
class PairedTest(Measurement):
    first: str
    second: str
    rows: int
    """How many inputs both detectors scored. The figures are of these alone."""
    left_out: int
    subjects: int
    figures: Mapping[str, Difference]
    """`eer` and `auc`; `bpcer` and the worst species' `apcer`, each detector at its own threshold."""


def paired_test(first: Evaluation, second: Evaluation, *, seed: int = 0) -> PairedTest:
    """Test the differences between two results of `evaluate`. Rows are paired by the files that they name.

    Raises `TableError` if no rows can be paired, or if the labels disagree.
    """
    files = first.strata.file, second.strata.file
    pairs = _paired_rows(*files)
    left_out = sum(len(file.scores) for file in files) - len(pairs)
    pairs = pairs[~first.strata.failed[pairs[:, 0]] & ~second.strata.failed[pairs[:, 1]]]
    if not len(pairs):
        raise TableError(f"{first.name} and {second.name} have no scored input in common.")
    if (files[0].is_attack[pairs[:, 0]] != files[1].is_attack[pairs[:, 1]]).any():
        raise TableError(f"{first.name} and {second.name} give different labels to the same inputs.")
    known, rows = max(
        zip(files, pairs.T, strict=True), key=lambda each: (each[0].subject[each[1]] >= 0).sum()
    )
    is_attack, species = known.is_attack[rows], known.species.codes[rows]
    people = np.array([known.subject[rows], known.second_subject[rows]])
    renumbered = (
        np.unique(np.concatenate((people, -1), axis=None), return_inverse=True)[1][:-1].reshape(people.shape)
        - 1
    )
    resampling = Resampling(renumbered[0], renumbered[1], seed=seed)

    def figures(result: Evaluation, own_rows: Integers) -> Iterator[tuple[str, Drawn, int]]:
        scores, threshold = result.strata.scores[own_rows], result.strata.convert(result.threshold)
        rising = scores.argsort()
        kinds = (is_attack & (species == code) for code in np.unique(species[is_attack]))
        genuine, attack, *by_species = (
            resampling.sample(scores, rising[chosen[rising]]) for chosen in (~is_attack, is_attack, *kinds)
        )
        if genuine and attack:
            for name, drawn in zip(("eer", "auc"), estimates.drawn_eer_and_auc(genuine, attack), strict=True):
                yield name, drawn, min(genuine.subjects, attack.subjects)
        if genuine:
            yield "bpcer", estimates.drawn_bpcer(genuine, threshold), genuine.subjects
        if attack:
            yield "apcer", estimates.drawn_apcer(by_species, threshold), attack.subjects

    both = zip(figures(first, pairs[:, 0]), figures(second, pairs[:, 1]), strict=True)
    differences = {
        name: Difference(one[0], other[0], *paired_difference(other, one, subjects))
        for (name, one, subjects), (_, other, _) in both
    }
    return PairedTest(
        first.name, second.name, len(pairs), left_out - len(pairs), resampling.subjects, differences
    )


def _paired_rows(first: ScoreFile, second: ScoreFile) -> Integers:
    """The numbers of the rows that are about the same input, in two columns."""
    named = scored_files(first), scored_files(second)
    if named[0] is None or named[1] is None:
        same = (
            np.array_equal(getattr(first, part), getattr(second, part)) for part in ("is_attack", "subject")
        )
        if not all(same) or (first.subject < 0).all():
            raise TableError(
                f"The rows of {first.name} and {second.name} cannot be paired: that needs a 'path' column in "
                "both, or the same subjects and labels in the same order."
            )
        return np.arange(len(first.scores)).repeat(2).reshape(-1, 2)
    # One detector may read the live capture and the other not.
    width = 2 if all(any(each.live for each in rows) for rows in named if rows) else 1

    def as_written(row: ScoredFiles) -> Hashable:
        return tuple(text.replace("\\", "/") for text in (row.path, row.live)[:width])

    def by_place(row: ScoredFiles) -> Hashable:
        return tuple(path and os.path.abspath(path) for path in row.located()[:width])  # noqa: PTH100

    pairs = _joined(named[0], named[1], as_written)
    if len(pairs) < min(len(first.scores), len(second.scores)):
        pairs = max(pairs, _joined(named[0], named[1], by_place), key=len)
    return np.array(pairs, int).reshape(-1, 2)


def _joined(
    first: Sequence[ScoredFiles], second: Sequence[ScoredFiles], key: Callable[[ScoredFiles], Hashable]
) -> list[tuple[int, int]]:
    def places(rows: Sequence[ScoredFiles]) -> dict[Hashable, int]:
        """An input that is listed twice is paired in order."""
        seen, found = Counter[Hashable](), dict[Hashable, int]()
        for place, name in enumerate(map(key, rows)):
            seen[name] += 1
            found[name, seen[name]] = place
        return found

    others = places(second)
    return [(place, others[name]) for name, place in places(first).items() if name in others]
