"""Manifests: tables that list photos or videos, with what is known about each."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple

from bonaface.datasets import labels
from bonaface.datasets.headers import open_table
from bonaface.datasets.tables import NOBODY, Row, Table, keyword, snapshot_of
from bonaface.errors import TableError
from bonaface.results import Decision

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv"})


class Column(NamedTuple):
    """A manifest column that bonaface reads."""

    aliases: Sequence[str] = ()
    """Other names for it, the likeliest first."""
    names_file: bool = False
    """Its cells name photos or videos, relative to the manifest. `Entry` has a field of its name."""


def _names_of_file(*subjects: str) -> list[str]:
    """As in "selfie", "selfie_path" and "SelfiePath"."""
    kinds = "path file filename file_name filepath file_path photo image picture img video clip capture"
    names = [f"{subject}_{kind}" for subject in subjects for kind in kinds.split()]
    return [*names, *(name.replace("_", "") for name in names)]


COLUMNS = {
    "path": Column(
        [
            *("file", "filename", "file_name", "filepath", "file_path", "image", "photo", "picture", "img"),
            *_names_of_file("image", "photo", "img", "document", "doc", "passport", "id"),
            *("document", "passport", "portrait"),
        ],
        names_file=True,
    ),
    "live": Column(["selfie", *_names_of_file("live", "selfie", "probe")], names_file=True),
    "previous": Column(_names_of_file("previous", "prev", "old"), names_file=True),
    "label": Column(["class", "ground_truth"]),
    "is_bona_fide": Column(["is_bonafide"]),
    "species": Column(["attack_type", "pai_species"]),
    "subject": Column(["subject_id", "claimed_id"]),
}
ALIASES = {alias: name for name, column in COLUMNS.items() for alias in column.aliases}
FILE_COLUMNS = tuple(name for name, column in COLUMNS.items() if column.names_file)
PROVENANCE_COLUMNS = ("first_photo", "second_photo")
"""The photos that a synthesized file was made from. They are a record, and nothing to judge."""

_SPLITS = {
    "training": "train",
    **dict.fromkeys(("valid", "val", "development", "devel", "dev"), "validation"),
    **dict.fromkeys(("testing", "evaluation", "eval"), "test"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One input. Its paths can be opened from the working directory; absent text is ""."""

    path: Path
    live: Path | None = None
    label: Decision | None = None
    species: str = ""
    subject: str = ""
    second_subject: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)
    """Every column as it was written, such as `cells["gender"]`."""
    previous: Path | None = None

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


def open_manifest(path: str | os.PathLike[str], snapshot: IO[str] | None = None) -> Table:
    """The manifest as a table, whose columns have their standard names."""
    return open_table(Path(path), ["path"], aliases=ALIASES, snapshot=snapshot)


def iter_manifest(
    path: str | os.PathLike[str], *, require: Sequence[str] = (), labelled: bool = True
) -> Iterator[Entry]:
    """Yield a manifest's entries in constant memory. Each column in `require` must be filled in every row.

    With `labelled` false, labels are not read, so a job that has no use for them is not stopped by them.
    The entries are those of the file as it was when the first was read, whatever is saved to it later.
    """
    open_manifest(path)  # What is no manifest is refused before it is copied.
    with snapshot_of(Path(path)) as snapshot:
        yield from entries_of(open_manifest(path, snapshot), require=require, labelled=labelled)


def entries_of(table: Table, *, require: Sequence[str] = (), labelled: bool = True) -> Iterator[Entry]:
    """As `iter_manifest`, straight from a table that `open_manifest` gave."""
    label_column = next((name for name in labels.LABEL_COLUMNS if name in table.columns), "label")
    needed = ["path", *(label_column if name == "label" else name for name in require)]
    if missing := [name for name in needed if name not in table.columns]:
        raise TableError(f"{table.path} has no {missing[0]!r} column, which this job needs.")
    row, folder_of = None, lru_cache(1)(partial(base_folder, table))
    for row in table:
        for column in needed:
            row.text(column)
        yield _entry(row, folder_of(row.cells.get("relative_to", "")), label_column if labelled else None)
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


def _entry(row: Row, folder: Path, label_column: str | None) -> Entry:
    cells = row.cells
    label, species = None, cells.get("species", "")
    if label_column and (text := cells.get(label_column)):
        try:
            label = Decision.ATTACK if labels.is_attack(text, label_column) else Decision.BONA_FIDE
        except ValueError as error:
            raise row.fault(str(error)) from None
        species = species or labels.species_named(text)
    files = {name: locate(folder, cells[name]) for name in FILE_COLUMNS if cells.get(name)}
    first, second = _identifier(cells.get("subject", "")), _identifier(cells.get("second_subject", ""))
    return Entry(**files, label=label, species=species, subject=first, second_subject=second, cells=cells)


def _identifier(text: str) -> str:
    """A column of numbers with gaps comes back from pandas as "127.0"."""
    if not text or re.match(NOBODY, text):
        return ""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text
