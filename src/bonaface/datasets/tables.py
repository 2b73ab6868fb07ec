"""Reading CSV tables as people save them, one row at a time."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeVar

from bonaface.datasets.writing import unguard
from bonaface.errors import TableError

MAX_TITLE_LINES = 50
MAX_LINE_LENGTH = 2**20
MAX_COLUMNS = 4096

_DELIMITERS = "\t;,| "
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NO_VALUE = re.compile(r"|-|[+-]?nan|n/?a|none|null|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)

Choice = TypeVar("Choice")


def keyword(text: str) -> str:
    """Spell a column name or a keyword one way: "Second Subject " and "second-subject" are the same."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).casefold().strip().rstrip("."))


def parse_number(text: str, name: str, delimiter: str = ";") -> float | None:
    """Read a number with a decimal point or comma. None is a cell without a value, such as NaN or n/a."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if _NO_VALUE.fullmatch(plain):
        return None
    if delimiter == "," and _THOUSANDS.fullmatch(plain):
        raise ValueError(f"the {name} {text!r} is ambiguous: its comma may mark decimals or thousands")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(number := float(plain.replace(",", "."))):
        raise ValueError(f"the {name} {text[:60]!r} is not a finite number")
    return number


@dataclass(frozen=True, slots=True)
class Row:
    """One row's trimmed cells, by column. Its readers raise errors that name the file, line and value."""

    table: "Table"
    line: int
    cells: Mapping[str, str]

    def fault(self, cause: str) -> TableError:
        return self.table.fault(self.line, cause)

    def text(self, column: str) -> str:
        """A cell that must not be empty."""
        if not (text := self.cells.get(column)):
            raise self.fault(f"the {column} is empty")
        return text

    def optional_number(self, column: str) -> float | None:
        try:
            return parse_number(self.cells.get(column, ""), column, self.table.delimiter)
        except ValueError as error:
            raise self.fault(str(error)) from None

    def number(self, column: str) -> float:
        if (number := self.optional_number(column)) is None:
            raise self.fault(f"the {column} has no value")
        return number

    def choice(self, column: str, choices: Mapping[str, Choice]) -> Choice:
        """Look a cell up, in any letter case, among `choices`, whose keys are spelled as by `keyword`."""
        if (word := keyword(text := self.text(column))) not in choices:
            raise self.fault(f"the {column} {text[:60]!r} is not one of: {', '.join(choices)}")
        return choices[word]


@dataclass(frozen=True, slots=True)
class Table:
    """A table whose header has been found. Iterating reads its rows from the file, skipping blank ones."""

    path: Path
    columns: tuple[str, ...]
    """Spelled as by `keyword`. A column without a name is "", and is left out of the rows."""
    delimiter: str
    lines_before: int
    """How many lines come before the first row."""

    def __iter__(self) -> Iterator[Row]:
        with self.body() as stream:
            for line, cells in self.records(lines_of(stream, self.path), self.lines_before):
                texts = [cell and unguard(cell.strip()) for cell in cells]
                named = dict(zip(self.columns, texts, strict=True))
                named.pop("", None)
                if any(named.values()):
                    yield Row(self, line, named)

    def fault(self, line: int, cause: str) -> TableError:
        return TableError(f"{self.path}, line {line}: {cause}.")

    @contextmanager
    def body(self) -> Iterator[TextIO]:
        """The file's text from the first row on."""
        with _opened(self.path) as stream:
            for _ in range(self.lines_before):
                stream.readline()
            yield stream

    def records(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        """Split lines into one cell per column, and give each record with the number of its last line."""
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width, line = len(self.columns), lines_before
        # Under a trailing separator there is an unnamed column, into which a split cell would spill unseen.
        named = max(place for place, name in enumerate(self.columns, 1) if name)
        try:
            for cells in reader:
                line = lines_before + reader.line_num
                if len(cells) > named and "".join(cells[named:]).strip():
                    raise self.fault(
                        line,
                        f"there are {len(cells)} cells for {named} columns. Put quotes around a cell that "
                        f"holds a {self.delimiter!r}, or write numbers with a decimal point",
                    )
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
        except csv.Error as error:
            raise self.fault(line + 1, f"a quote is misplaced or never closed ({error})") from None


def open_table(
    path: Path,
    required: Sequence[str],
    *,
    aliases: Mapping[str, str] | None = None,
    headerless: Sequence[Sequence[str]] = (),
    ragged: bool = False,
) -> Table:
    """Find the header: the first line that, with some separator, has every `required` column.

    `aliases` gives other names for columns; one applies only where the column itself is absent.
    `headerless` lists the columns of layouts that need no header. Their last column must be a number.
    If their rows are `ragged`, each is filled up to the widest layout.
    """
    with _opened(path) as stream:
        head = list(islice(lines_of(stream, path), MAX_TITLE_LINES + 1))
    nearest: tuple[int, list[str]] = (0, [])
    for before, text in enumerate(head):
        splits = [(delimiter, _split(text, delimiter)) for delimiter in _DELIMITERS]
        for delimiter, cells in sorted(splits[:-1], key=lambda split: -len(split[1])) + splits[-1:]:
            names = _column_names(cells, aliases or {})
            found = sum(name in names for name in required)
            # Any title that happens to hold the word "path" would pass for a header of spaced names.
            if found == len(required) and (
                delimiter != " " or _is_spaced_header(head, before, len(required))
            ):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise TableError(f"{path}, line {before + 1}: two columns are named {twice[0]!r}.")
                return Table(path, tuple(names), delimiter if len(cells) > 1 else "\t", before + 1)
            if delimiter != " " and (found, len(names)) > (nearest[0], len(nearest[1])):
                nearest = (found, names)
    if not nearest[0] and (unnamed := _without_header(path, head, headerless, ragged)):
        return unnamed
    if not "".join(head).strip():
        raise TableError(f"{path} is empty.")
    missing = " or ".join(repr(name) for name in required if name not in nearest[1])
    raise TableError(
        f"{path} has no {missing} column. Its header seems to be {', '.join(nearest[1])[:200]!r}."
    )


def text_lines(path: Path) -> list[str]:
    """A plain list's lines, trimmed and without the blank ones."""
    with _opened(path) as stream:
        return list(filter(None, map(str.strip, lines_of(stream, path))))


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


def _column_names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = [keyword(unguard(cell.strip())) for cell in cells]
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _split(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text.strip(" \n")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return cells if len(cells) <= MAX_COLUMNS else []


def lines_of(stream: TextIO, path: Path) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise TableError(f"{path} has a line of over {MAX_LINE_LENGTH:,} characters: it is not a table.")
        yield line


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        if not path.is_file():  # A table is read twice, which a pipe does not allow.
            raise TableError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
        with path.open(encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError:
        raise TableError(f"{path} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror}.") from error
