"""What a run leaves beside the weights: score files, and a network's training curves."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry, open_table, read_manifest, write_table
from bonaface.detectors.baselines import TrainedCard
from bonaface.files import way_to, write_atomically
from bonaface.metrics import apcer, auc, bpcer, equal_error_rate
from bonaface.models.card import CARD_FILE

VALIDATION_FILE = "validation-scores.csv"
TEST_FILE = "test-scores.csv"
CURVES_FILE = "training-curves.csv"
CURVES_PICTURE = "training-curves.png"
FILES = (VALIDATION_FILE, TEST_FILE, CURVES_FILE, CURVES_PICTURE)
LIKENESS_COLUMNS = ("morph_to_accomplice", "restored_to_accomplice")

# A score file can serve as a manifest, and what it says of its own detector and place is not carried over.
_OF_ANOTHER_RUN = ("model", "task", "threshold", "decision", "outcome", "reasons", "relative_to")


@dataclass(frozen=True, slots=True)
class Scored:
    row: Entry
    score: float | None
    error: str = ""
    more: Mapping[str, float] = field(default_factory=dict)
    """Further columns of the score file."""


@dataclass(frozen=True, slots=True)
class Result:
    files: Mapping[str, bytes]
    learnt_from: Sequence[Entry]
    validation: Sequence[Scored]
    test: Sequence[Scored]
    curves: Sequence[Mapping[str, float]] = ()
    members: tuple[str, ...] = ()


def write_records(folder: Path, result: Result) -> None:
    _write_scores(folder / VALIDATION_FILE, result.validation)
    if result.test:
        _write_scores(folder / TEST_FILE, result.test)
    if result.curves:
        write_table(folder / CURVES_FILE, list(result.curves[0]), result.curves)
        write_atomically(folder / CURVES_PICTURE, _draw(result.curves))


def read_scores(file: Path) -> list[Scored]:
    if not file.exists() or not any(open_table(file, ["path"])):
        return []
    return [
        Scored(row, float(row.cells["score"]) if row.cells["score"] else None) for row in read_manifest(file)
    ]


def joined(rows: Sequence[Entry], files: Sequence[Path]) -> tuple[list[Entry], Floats]:
    """The rows that every file has a score for, and those scores: one column a file."""
    tables = [{_key(each.row): each.score for each in read_scores(file)} for file in files]
    found = [(row, [table.get(_key(row)) for table in tables]) for row in rows]
    complete = [(row, scores) for row, scores in found if None not in scores]
    return [row for row, _ in complete], np.array([scores for _, scores in complete]).reshape(-1, len(files))


def by_class(scored: Sequence[Scored]) -> tuple[list[float], list[float]]:
    """The bona fide scores and the attack scores."""
    known = [(each.row.is_attack, each.score) for each in scored if each.score is not None]
    return [score for attack, score in known if not attack], [score for attack, score in known if attack]


def summary(folder: Path) -> Iterator[str]:
    """A few lines on a finished model."""
    card = TrainedCard.read(folder / CARD_FILE)
    yield f"{folder}: {card.identity}, threshold {card.threshold:.4f}, from {card.trained_on}"
    for part, name in (("validation", VALIDATION_FILE), ("test", TEST_FILE)):
        scored = read_scores(folder / name)
        genuine, attacks = by_class(scored)
        figures = []
        if genuine and attacks:
            figures += [f"EER {equal_error_rate(genuine, attacks):.1%}", f"AUC {auc(genuine, attacks):.4f}"]
        if genuine:
            figures.append(f"{bpcer(genuine, card.threshold):.1%} of {len(genuine)} bona fide flagged")
        if attacks:
            figures.append(f"{apcer(attacks, card.threshold):.1%} of {len(attacks)} attacks missed")
        if failed := len(scored) - len(genuine) - len(attacks):
            figures.append(f"{failed} not scored")
        if figures:
            yield f"  {part}: {', '.join(figures)}"
        if len(found := likeness(scored)):
            before, after = found.mean(0)
            yield (
                f"    similarity to the accomplice: {before:.3f} for the morph, {after:.3f} for the restored "
                f"face, which is closer in {(found[:, 1] > found[:, 0]).sum()} of {len(found)}"
            )


def likeness(scored: Sequence[Scored]) -> Floats:
    """A row of `LIKENESS_COLUMNS` for each morph that has them."""
    rows = ([each.row.cells.get(name) for name in LIKENESS_COLUMNS] for each in scored)
    return np.array([row for row in rows if all(row)], float)


def _key(row: Entry) -> tuple[str, str | None]:
    return os.path.realpath(row.path), os.path.realpath(row.live) if row.live else None


def _write_scores(file: Path, scored: Sequence[Scored]) -> None:
    def cells(each: Scored) -> dict[str, object]:
        sources = {"path": each.row.path, "live": each.row.live}
        moved = {name: way_to(path, file.parent) for name, path in sources.items() if path}
        kept = {
            name: cell
            for name, cell in each.row.cells.items()
            if name and name not in (*_OF_ANOTHER_RUN, *LIKENESS_COLUMNS)
        }
        truth = {"label": each.row.label, "species": each.row.species}
        return {**kept, **moved, **truth, "score": each.score, "error": each.error, **each.more}

    rows = [cells(each) for each in scored]
    write_table(file, list(dict.fromkeys(chain(["path", "label"], *rows, ["score"]))), rows)


def _draw(curves: Sequence[Mapping[str, float]]) -> bytes:
    from matplotlib.figure import Figure

    names = [name for name in ("loss", "accuracy") if name in curves[0]]
    figure = Figure(figsize=(4 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for label, column in (("training", name), ("validation", f"validation_{name}")):
            if column in curves[0]:
                axes.plot(
                    *zip(*((each["epoch"], each[column]) for each in curves), strict=True), ".-", label=label
                )
        axes.set(xlabel="epoch", ylabel=name)
        axes.locator_params("x", integer=True)
        axes.legend(frameon=False)
    stream = BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return stream.getvalue()
