"""Where a job's results go, and how a result becomes a line of CSV or JSON."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bonaface.batch.journal import compact
from bonaface.datasets import csv_line
from bonaface.errors import UsageError

type Record = dict[str, Any]
"""A result as JSON types. Its "pictures", if any, are never stored."""


def _log(message: str) -> None:
    logging.getLogger("bonaface").warning("%s", message if message.isprintable() else ascii(message))


@dataclass(frozen=True, slots=True)
class Output:
    """A CSV file with these `columns` ("morph_score" is `record["morph"]["score"]`), or JSON Lines."""

    path: Path
    settings: Mapping[str, str]
    """From `settings_of`. Results that were made under other settings are never mixed in."""
    columns: Sequence[str]
    sources: Sequence[str] = ()
    """The files, folders and manifests that were named. The results of other ones are never replaced."""
    keeps_reviews: bool = False
    """A `review` row stays, at the end, when its input is gone."""
    on_note: Callable[[str], None] = _log
    """Hears what became of earlier results."""

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in (".csv", ".jsonl", ".ndjson", ".json"):
            raise UsageError(f"{self.path} must end in .csv, or in .jsonl for JSON Lines.")

    @property
    def journal(self) -> Path:
        return self.path.with_name(f"{self.path.name}.journal")

    @property
    def header(self) -> bytes:
        return csv_line(self.columns).encode() if self.csv_columns else b""

    @property
    def csv_columns(self) -> tuple[str, ...] | None:
        """None for JSON Lines."""
        return tuple(self.columns) if self.path.suffix.lower() == ".csv" else None


class Stored(NamedTuple):
    """A record as it is written. Workers make these, since one command could not keep up with hundreds."""

    entry: bytes
    """For the journal."""
    row: bytes


def stored(record: Record, csv_columns: tuple[str, ...] | None) -> Stored:
    line = json_line(record).encode()
    return Stored(compact(line), csv_row(csv_columns)(record) if csv_columns else line)


def json_line(record: Record) -> str:
    return json.dumps({name: part for name, part in record.items() if name != "pictures"}) + "\n"


@cache
def csv_row(columns: tuple[str, ...]) -> Callable[[Record], bytes]:
    """Return a function that gives a record's line in a CSV file with these columns.

    Nested names are joined with "_", and lists of sentences with spaces. Candidates are listed with their
    similarities, and any other list becomes its length.
    """
    wanted = {column[:end] for column in columns for end, letter in enumerate(f"{column}_") if letter == "_"}

    def fill(cells: Record, prefix: str, parts: Record) -> Record:
        for name, part in parts.items():
            if (column := prefix + name) not in wanted:
                continue
            if isinstance(part, dict):
                fill(cells, f"{column}_", part)
            elif column == "candidates":
                cells[column] = "; ".join(f"{each['subject']} ({each['similarity']:.3f})" for each in part)
            elif isinstance(part, list):
                cells[column] = len(part) if part and not isinstance(part[0], str) else " ".join(part)
            else:
                cells[column] = part
        return cells

    return lambda record: csv_line(map(fill({}, "", record).get, columns)).encode(errors="backslashreplace")
