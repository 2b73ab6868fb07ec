"""Manifests: tables that list photos or videos, with what is known about each."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bonaface.datasets import labels
from bonaface.datasets.tables import Row, Table, keyword, open_table
from bonaface.errors import TableError
from bonaface.results import Decision

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv"})

_SPLITS = {
    "training": "train",
    **dict.fromkeys(("valid", "val", "development", "devel", "dev"), "validation"),
    **dict.fromkeys(("testing", "evaluation", "eval"), "test"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One input. `path` and `live` can be opened from the working directory; absent text is ""."""

    path: Path
    live: Path | None = None
    label: Decision | None = None
    species: str = ""
    subject: str = ""
    second_subject: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)
    """Every column as it was written, such as `cells["gender"]`."""

    @property
    def is_attack(self) -> bool:
        return self.label is Decision.ATTACK

    @property
    def split(self) -> str:
        """As by `split_name`, or "" without one."""
        return split_name(self.cells.get("split", ""))

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.subject, self.second_subject)))


def split_name(text: str) -> str:
    """Spell a split one way: train, validation or test, if it is one of these under any usual name."""
    return _SPLITS.get(word := keyword(text), word)


def open_manifest(path: str | os.PathLike[str]) -> Table:
    return open_table(Path(path), ["path"], aliases=labels.ALIASES)


def iter_manifest(
    path: str | os.PathLike[str], *, require: Sequence[str] = (), labelled: bool = True
) -> Iterator[Entry]:
    """Yield a manifest's entries in constant memory. Each column in `require` must be filled in every row.

    With `labelled` false, labels are not read, so a job that has no use for them is not stopped by them.
    """
    table = open_manifest(path)
    label_column = next((name for name in labels.LABEL_COLUMNS if name in table.columns), "label")
    needed = ["path", *(label_column if name == "label" else name for name in require)]
    if missing := [name for name in needed if name not in table.columns]:
        raise TableError(f"{table.path} has no {missing[0]!r} column, which this job needs.")
    row = None
    for row in table:
        for column in needed:
            row.text(column)
        yield _entry(row, label_column if labelled else None)
    if row is None:
        raise TableError(f"{table.path} has a header but no rows.")


def read_manifest(path: str | os.PathLike[str], *, require: Sequence[str] = ()) -> list[Entry]:
    """Read and check a whole manifest."""
    return list(iter_manifest(path, require=require))


def base_folder(table: Table, relative_to: str) -> Path:
    """Where paths start: at the table, or in the folder that a score file points back to."""
    return locate(table.path.parent, relative_to) if relative_to else table.path.parent


def locate(folder: Path, written: str) -> Path:
    """Find a file that a table names, whichever system's slashes and accents it was written with."""
    if written.isascii() and "\\" not in written:
        return folder / written
    slashed = written.replace("\\", "/")
    spellings = (
        written,
        slashed,
        unicodedata.normalize("NFC", slashed),
        unicodedata.normalize("NFD", slashed),
    )
    return folder / next((each for each in spellings if os.path.exists(folder / each)), slashed)  # noqa: PTH110


def _entry(row: Row, label_column: str | None) -> Entry:
    cells = row.cells
    folder = base_folder(row.table, cells.get("relative_to", ""))
    label, species = None, cells.get("species", "")
    if label_column and (text := cells.get(label_column)):
        try:
            label = Decision.ATTACK if labels.is_attack(text, label_column) else Decision.BONA_FIDE
        except ValueError as error:
            raise row.fault(str(error)) from None
        species = species or labels.species_named(text)
    live = locate(folder, cells["live"]) if cells.get("live") else None
    # A column of numbers with gaps comes back from pandas as "127.0".
    first, second = (
        re.sub(r"^(\d+)\.0$", r"\1", cells.get(name, "")) for name in ("subject", "second_subject")
    )
    return Entry(locate(folder, cells["path"]), live, label, species, first, second, cells)
