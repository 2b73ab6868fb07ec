"""Score files: ours, bob's CSV and four- or five-column files, and pyeer's two lists."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from bonaface.arrays import Floats
from bonaface.datasets import labels
from bonaface.datasets.columns import Block, Category, CategoryReader, Codes, blocks
from bonaface.datasets.headers import open_table
from bonaface.datasets.manifests import ALIASES, base_folder, locate
from bonaface.datasets.tables import NOBODY, Table, keyword, parse_number
from bonaface.errors import TableError

_ALIASES = ALIASES | {
    "scores": "score",
    "test_label": "path",
    "probe_key": "path",
    "bio_ref_subject_id": "subject",
    "probe_subject_id": "real_id",
    "probe_attack_type": "species",
}
_BOB_LAYOUTS = [("subject", "real_id", "path", "score"), ("subject", "", "real_id", "path", "score")]
_LIST_LAYOUTS = [("score",), *(("path", *[""] * others, "score") for others in range(6))]
_OWN_COLUMNS = ("threshold", "model", "task", "outcome")


@dataclass(frozen=True, slots=True)
class Origin:
    """The file that a row scored, as it is written (or else its line), where it should be, and any error."""

    name: str
    path: Path | None
    error: str


@dataclass(frozen=True, slots=True)
class ScoreFile:
    """One value per row in each array. A row that failed has the score NaN."""

    name: str
    scores: Floats
    is_attack: Codes
    species: Category
    subject: Codes
    second_subject: Codes
    groups: Mapping[str, Category] = field(default_factory=dict)
    outcomes: Category | None = None
    stated: Mapping[str, str] = field(default_factory=dict)
    """The threshold, model and task, where `bonaface score` wrote one value for all rows."""
    of_morphs: bool = False
    convention: str | None = None
    """The tool whose format this is, if in that format a higher score means bona fide."""
    tables: Sequence[Table] = ()

    def origins(self, rows: Sequence[int]) -> dict[int, Origin]:
        """Read again what names a few rows. Keeping that for all would take most of the memory."""
        found, start = {}, 0
        for block in (block for table in self.tables for block in blocks(table)):
            for row in (row for row in rows if 0 <= row - start < len(block.frame)):
                again = block.row(row - start)
                capture = self.stated.get("task") == "liveness" and again.cells.get("live")
                written, folder = capture or again.cells.get("path"), again.cells.get("relative_to", "")
                found[row] = Origin(
                    written or f"{block.table.path.name}, line {again.line:,}",
                    locate(base_folder(block.table, folder), written) if written else None,
                    again.cells.get("error", ""),
                )
            start += len(block.frame)
        return found

    @property
    def threshold(self) -> float | None:
        try:
            return parse_number(self.stated.get("threshold", ""), "threshold")
        except ValueError as error:
            raise TableError(f"{self.name}: {error}.") from None


def read_scores(
    path: str | os.PathLike[str], *, by: Sequence[str] = (), attack_label: str | None = None
) -> ScoreFile:
    """Read a score file with the group columns in `by`. Of two other labels, `attack_label` means attack."""
    try:
        table = open_table(Path(path), ["score"], aliases=_ALIASES, headerless=_BOB_LAYOUTS)
    except TableError as error:
        if not _is_list(Path(path)):
            raise
        raise TableError(f"{error} Give two plain lists of scores as --lists BONA_FIDE ATTACK.") from None
    if not {*labels.LABEL_COLUMNS, "real_id"} & {*table.columns}:
        raise TableError(f"{path} has no 'label' column, to say which rows are bona_fide and which attack.")
    reader = _Reader([table], by, attack_label)
    for block in _rows_of(table):
        reader.add(block, reader.classes(block))
    scores = reader.finish(os.fspath(path))
    is_bob = "real_id" in table.columns or {"is_bona_fide", "subject", "species"} <= {*table.columns}
    return replace(scores, convention="bob") if is_bob and "label" not in table.columns else scores


def read_score_lists(bona_fide: str | os.PathLike[str], attack: str | os.PathLike[str]) -> ScoreFile:
    """Read two files with a score at the end of each line."""
    tables = [_open_list(Path(path)) for path in (bona_fide, attack)]
    reader = _Reader(tables, (), None)
    for table, is_attack in zip(tables, (False, True), strict=True):
        for block in _rows_of(table):
            reader.add(block, np.full(len(block.frame), is_attack))
    return replace(reader.finish(f"{Path(bona_fide).name} and {Path(attack).name}"), convention="pyeer")


def read_score_list(path: Path) -> Floats:
    """Read one such file, in which no score may be missing."""
    scores = np.concatenate([block.numbers("score") for block in _rows_of(_open_list(path))])
    if np.isnan(scores).any():
        raise TableError(f"{path}: entry {np.isnan(scores).argmax() + 1} has no score.")
    return scores


def _open_list(path: Path) -> Table:
    return open_table(path, ["score"], headerless=_LIST_LAYOUTS)


def _is_list(path: Path) -> bool:
    try:
        return _open_list(path).lines_before == 0
    except TableError:
        return False


def _rows_of(table: Table) -> Iterator[Block]:
    block = None
    for block in blocks(table):
        yield block
    if block is None:
        raise TableError(f"{table.path} has a header but no rows.")


class _Reader:
    def __init__(self, tables: Sequence[Table], by: Sequence[str], attack_label: str | None) -> None:
        columns = tables[0].columns
        self._tables, self._attack_label = tables, attack_label
        self._by = {name: _column_for(name, tables[0]) for name in by}
        own = _OWN_COLUMNS if {*_OWN_COLUMNS} <= {*columns} else ()
        self._categories = {name: CategoryReader(name) for name in ("species", *own, *self._by.values())}
        self._label_column = next((name for name in labels.LABEL_COLUMNS if name in columns), None)
        self._labels: set[str] = set()
        self._scores: list[Floats] = []
        self._classes: list[Codes] = []
        self._subjects: dict[str, list[pl.Series]] = {"subject": [], "second_subject": []}

    def classes(self, block: Block) -> Codes:
        if self._label_column:
            return block.convert(block.texts(self._label_column), self._is_attack, pl.Boolean).to_numpy()
        claimed, real = block.texts("subject"), block.texts("real_id")
        if (empty := (claimed == "") | (real == "")).any():
            raise block.fault(empty, "the claimed or the real identity is empty")
        return ((claimed != real) | (block.texts("species") != "")).to_numpy()

    def add(self, block: Block, is_attack: Codes) -> None:
        self._scores.append(block.numbers("score"))
        self._classes.append(is_attack)
        for name, category in self._categories.items():
            category.add(block, self._species(block, is_attack) if name == "species" else block.texts(name))
        for name, parts in self._subjects.items():
            parts.append(_subject_keys(block.texts(name)))

    def finish(self, name: str) -> ScoreFile:
        categories = {name: category.finish() for name, category in self._categories.items()}
        first, second = _number_subjects(*(pl.concat(parts) for parts in self._subjects.values()))
        own = {
            name: categories[name] for name in _OWN_COLUMNS if "outcome" in categories and name in categories
        }
        stated = {name: column.names[0] for name, column in own.items() if len(column.names) == 1}
        is_attack = np.concatenate(self._classes)
        hints = bool(self._labels & labels.MORPH_WORDS or (second[is_attack] >= 0).any())
        return ScoreFile(
            name,
            np.concatenate(self._scores),
            is_attack,
            categories["species"],
            first,
            second,
            groups={name: categories[column] for name, column in self._by.items()},
            outcomes=own["outcome"] if len(own) == len(_OWN_COLUMNS) else None,
            stated=stated,
            of_morphs=stated["task"] != "liveness" if "task" in stated else hints,
            tables=self._tables,
        )

    def _is_attack(self, text: str) -> bool:
        self._labels.add(word := keyword(text).removesuffix(".0"))
        if self._attack_label is None or not text:
            try:
                return labels.is_attack(text, self._label_column or "label")
            except labels.AmbiguousLabelError as error:
                raise ValueError(f"{error}, or give --attack-label") from None
        if len(self._labels - {attack := keyword(self._attack_label)}) > 1:
            raise ValueError(f"the label {text[:60]!r} is the second that is not {self._attack_label!r}")
        return word == attack

    def _species(self, block: Block, is_attack: Codes) -> pl.Series:
        species = block.texts("species")
        if self._label_column == "label" and self._labels & labels.SPECIES_WORDS:
            named = block.convert(block.texts("label"), labels.species_named, pl.String)
            species = species.zip_with(species != "", named)
        elif "species" not in block.table.columns and "real_id" in block.table.columns:
            species = block.texts("real_id").str.extract("^attack/(.+)").fill_null("")
        return species.set(pl.Series(~is_attack), "")


def _column_for(name: str, table: Table) -> str:
    for column in (keyword(name), _ALIASES.get(keyword(name))):
        if column and column in table.columns:
            return column
    columns = ", ".join(filter(None, table.columns))
    raise TableError(f"{table.path} has no column {name!r} to group by. Its columns are: {columns!r}.")


def _subject_keys(texts: pl.Series) -> pl.Series:
    """A hash per cell, or null. Spreadsheets and pandas turn "025" into "25" or "25.0", so these are one."""
    if (texts == "").all():
        return pl.Series(dtype=pl.UInt64).clear(len(texts))
    plain = texts.str.to_lowercase().str.strip_suffix(".0").str.strip_chars_start("0")
    return plain.hash().set(texts.str.contains(NOBODY), None)


def _number_subjects(first: pl.Series, second: pl.Series) -> tuple[Codes, Codes]:
    """Number the subjects in order of appearance, so that no result depends on how they are spelled."""
    both = pl.concat([first.rename(""), second.rename("")])
    known = both.drop_nulls().unique(maintain_order=True)
    numbers = pl.int_range(len(known), dtype=pl.Int32, eager=True)
    codes = both.replace_strict(known, numbers, default=-1, return_dtype=pl.Int32).to_numpy()
    return codes[: len(first)], codes[len(first) :]
