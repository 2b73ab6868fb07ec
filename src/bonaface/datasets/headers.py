"""Opening a table: finding its header and separator, below whatever title it has."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from bonaface.datasets.tables import Table, keyword, lines_of, open_text, parse_number
from bonaface.datasets.writing import unguard
from bonaface.errors import TableError

MAX_TITLE_LINES = 50
MAX_COLUMNS = 4096

_DELIMITERS = "\t;,| "
_VALUE = re.compile(r"^[\W_]*\d|[/\\]|\.\w{2,4}$")
"""A number, date or file name: what a row or a title holds, and a header seldom does."""


class _Header(NamedTuple):
    """A line that may be the header, with its names as written and as the aliases turn them."""

    line: int
    delimiter: str
    written: list[str]
    names: list[str]


def open_table(
    path: Path,
    required: Sequence[str],
    *,
    aliases: Mapping[str, str] | None = None,
    headerless: Sequence[Sequence[str]] = (),
    ragged: bool = False,
    snapshot: IO[str] | None = None,
) -> Table:
    """Find the header: the first line that is no title and, with some separator, has every `required` column.

    `aliases` gives other names for columns; one applies only where the column itself is absent.
    `headerless` lists the columns of layouts that need no header. Their last column must be a number.
    If their rows are `ragged`, each is filled up to the widest layout.
    A `snapshot` is read in place of `path`.
    """
    with open_text(path, snapshot) as stream:
        head = list(islice(lines_of(stream, path), MAX_TITLE_LINES + 1))
    aliases = aliases or {}
    header, nearest = None, (0, list[str]())
    for line in _readings(head, aliases):
        found = sum(name in line.names for name in required)
        if found < len(required):
            if line.delimiter != " " and (found, len(line.names)) > (nearest[0], len(nearest[1])):
                nearest = (found, line.names)
        # Any title that happens to hold the word "path" would pass for a header of spaced names.
        elif (line.delimiter != " " or _is_spaced_header(head, line.line - 1, len(required))) and (
            header is None or _is_title(header, line, {*required, *aliases.values()})
        ):
            header = line
    if header:
        if twice := [name for name in header.names if name and header.names.count(name) > 1]:
            raise TableError(f"{path}, line {header.line}: two columns are named {twice[0]!r}.")
        delimiter = header.delimiter if len(header.names) > 1 else "\t"
        return Table(path, tuple(header.names), delimiter, header.line, snapshot)
    if not nearest[0] and (unnamed := _without_header(path, head, headerless, ragged)):
        return replace(unnamed, snapshot=snapshot)
    if not "".join(head).strip():
        raise TableError(f"{path} is empty.")
    missing = " or ".join(repr(name) for name in required if name not in nearest[1])
    raise TableError(
        f"{path} has no {missing} column. Its header seems to be {', '.join(nearest[1])[:200]!r}."
    )


def _readings(head: Sequence[str], aliases: Mapping[str, str]) -> Iterator[_Header]:
    """Each line under each separator: first the one that gives the most cells, and spaces last."""
    for line, text in enumerate(head, 1):
        splits = [(delimiter, _split(text, delimiter)) for delimiter in _DELIMITERS]
        for delimiter, cells in sorted(splits[:-1], key=lambda split: -len(split[1])) + splits[-1:]:
            written = [keyword(unguard(cell.strip())) for cell in cells]
            names = list(written)
            present = set(written)
            for alias in filter(present.__contains__, aliases):
                if aliases[alias] not in names:
                    names[names.index(alias)] = aliases[alias]
            yield _Header(line, delimiter, written, names)


def _is_title(upper: _Header, lower: _Header, known: set[str]) -> bool:
    """Whether `upper` is a title such as "File,register.xlsx", given that `lower` could be the header too."""
    if lower.line == upper.line or any(map(_VALUE.search, lower.written)):
        return False
    if any(map(_VALUE.search, upper.written)):
        return True
    # Of a name and its value, only the name is a column's. A header has more such names, or more exact ones.
    above, below = ((len(known & {*each.names}), len(known & {*each.written})) for each in (upper, lower))
    return len(list(filter(None, upper.written))) <= 2 and above[0] == 1 and below > above


def _without_header(
    path: Path, head: Sequence[str], layouts: Sequence[Sequence[str]], ragged: bool
) -> Table | None:
    by_width = {len(layout): tuple(layout) for layout in layouts}
    found = []
    for before, text in enumerate(head):
        # A comma comes last, as it may mark decimals, unless a space follows it.
        for delimiter in "\t;|," if ", " in text else "\t;| ,":
            cells = _split(text.rstrip().rstrip(delimiter), delimiter)
            if len(cells) in by_width and _stands_for_number(cells[-1]):
                found.append(
                    Table(path, by_width[max(by_width) if ragged else len(cells)], delimiter, before)
                )
                break
    if not found:
        return None
    first, second = found[0], found[:2][-1]
    for before, text in enumerate(head[: first.lines_before]):
        cells = _split(text, first.delimiter)
        if len(cells) == len(first.columns) > 2 and all(cells[1:-1]):
            # As wide as a row, so no title: a header with other names, or a row without its score.
            return None if cells[-1].strip() else replace(first, lines_before=before)
    if (first.columns, first.delimiter) != (second.columns, second.delimiter):
        raise first.fault(
            first.lines_before + 1,
            f"this ends in a number as a row does, but is not laid out as line {second.lines_before + 1}. "
            "If it is a title, remove it or add a header",
        )
    return first


def _stands_for_number(text: str) -> bool:
    try:
        parse_number(text, "")
    except ValueError:
        return text.strip("+- ").lower() in ("inf", "infinity")
    return bool(text.strip())


def _is_spaced_header(head: Sequence[str], place: int, required: int) -> bool:
    widths = {len(_split(text, " ")) for text in head[place : place + 3] if text.strip()}
    return required > 1 and len(widths) == 1


def _split(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text.strip(" \n")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return cells if len(cells) <= MAX_COLUMNS else []
