"""Writing CSV in which text stays text: a spreadsheet runs a cell that starts like a formula."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path

from bonaface.files import write_atomically

_RISKY = re.compile(r"'*[\s=+\-@\uff1d\uff0b\uff0d\uff20]")
_PLAIN_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?", re.ASCII)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Our readers take it off again."""
    return f"'{text}" if _RISKY.match(text) and not _PLAIN_NEGATIVE.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """One CSV record with its line end. None and NaN are empty cells, and numbers are not rounded."""
    line = StringIO()
    csv.writer(line).writerow(map(_cell, cells))  # Its own line end, CRLF, makes it quote a lone CR too.
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a whole table in one step. A row need not have every column."""
    lines = (csv_line(row.get(column) for column in columns) for row in rows)
    write_atomically(path, csv_line(columns) + "".join(lines))


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and not math.isinf(value):
        return "" if math.isnan(value) else str(value)
    return guard(value.as_posix() if isinstance(value, Path) else str(value))
