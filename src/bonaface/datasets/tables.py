"""Reading CSV tables as people save them, one row at a time."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

from bonaface.datasets.writing import unguard
from bonaface.errors import TableError
from bonaface.files import WriteError, writing

MAX_LINE_LENGTH = 2**20
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"})

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NO_VALUE = re.compile(r"|-|[+-]?nan|n/?a|none|null|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)

WHOLE_PART = r"^[+-]?[0-9]+$"
DECIMAL_PART = r"^[0-9]+([eE][+-]?[0-9]+)?$"
NOBODY = r"^(|NA|N/A|n/a|NaN|nan|NULL|#N/A|#[A-Z/0]+[!?])$"
"""An empty subject, as R, pandas, databases and spreadsheets write it. "Na" and "Null" are names."""
_REMARK = re.compile(r"(\w+_)?(comment|note|remark|description|error|reason|message)s?")
_SNAPSHOT_IN_MEMORY = 2**20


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

    table: Table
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

    def choice[Choice](self, column: str, choices: Mapping[str, Choice]) -> Choice:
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
    snapshot: IO[str] | None = None
    """A copy of the file's text, from `snapshot_of`, which is read in its place."""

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

    @property
    def after_score(self) -> int | None:
        """The place of the column that a score's decimals would spill into, after an unquoted comma."""
        spills = self.delimiter == "," and "score" in self.columns[:-1]
        return self.columns.index("score") + 1 if spills else None

    def holds_remarks(self, place: int) -> bool:
        """Whether a column is for words, so that bare digits in it are suspect."""
        return bool(_REMARK.fullmatch(self.columns[place]))

    @contextmanager
    def body(self) -> Iterator[IO[str]]:
        """The file's text from the first row on."""
        with open_text(self.path, self.snapshot) as stream:
            for _ in range(self.lines_before):
                stream.readline()
            yield stream

    def records(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        """Split lines into one cell per column, and give each record with the number of its last line."""
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width, line = len(self.columns), lines_before
        # Under a trailing separator there is an unnamed column, into which a split cell would spill unseen.
        named = max(place for place, name in enumerate(self.columns, 1) if name)
        spill = self.after_score
        remarks = spill and self.holds_remarks(spill)
        try:
            for cells in reader:
                line = lines_before + reader.line_num
                if len(cells) > named and "".join(cells[named:]).strip():
                    raise self.fault(
                        line,
                        f"there are {len(cells)} cells for {named} columns. Put quotes around a cell that "
                        f"holds a {self.delimiter!r}, or write numbers with a decimal point",
                    )
                if spill and (len(cells) > width or remarks):
                    self._check_decimals(line, cells, spill)
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
        except csv.Error as error:
            raise self.fault(line + 1, f"a quote is misplaced or never closed ({error})") from None

    def _check_decimals(self, line: int, cells: Sequence[str], spill: int) -> None:
        """Refuse `attack,0,85,` under `label,score,comment`: an empty last cell hides that it is too long."""
        texts = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells[: spill + 1]]
        if len(texts) <= spill or not _NUMBER.fullmatch(texts[spill]):
            return
        # In a row that is too long, a split number further left has moved the score as well.
        for whole, decimals in pairwise(texts if len(cells) > len(self.columns) else texts[-2:]):
            if re.match(WHOLE_PART, whole) and re.match(DECIMAL_PART, decimals):
                raise self.fault(
                    line,
                    f"{whole},{decimals} may be one number with a decimal comma, or two cells. "
                    f"Write {whole}.{decimals}, or else {whole}.0 for the first",
                )


def text_lines(path: Path) -> list[str]:
    """A plain list's lines, trimmed and without the blank ones."""
    with open_text(path) as stream:
        return list(filter(None, map(str.strip, lines_of(stream, path))))


def lines_of(stream: IO[str], path: Path) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise TableError(f"{path} has a line of over {MAX_LINE_LENGTH:,} characters: it is not a table.")
        yield line


@contextmanager
def snapshot_of(path: Path) -> Iterator[IO[str]]:
    """A private copy of a table's text, for a job during which the file may be saved again."""
    with SpooledTemporaryFile(_SNAPSHOT_IN_MEMORY, "w+", encoding="utf-8", newline="\n") as snapshot:
        with open_text(path) as stream:
            while text := stream.read(_SNAPSHOT_IN_MEMORY):
                with writing(Path(gettempdir())):
                    snapshot.write(text)
                    snapshot.flush()
        yield snapshot


@contextmanager
def open_text(path: Path, snapshot: IO[str] | None = None) -> Iterator[IO[str]]:
    """The text of `path` from its start. Whatever goes wrong in reading it is a `TableError`."""
    if snapshot:
        snapshot.seek(0)
        yield snapshot
        return
    try:
        if not path.is_file():  # A table is read twice, which a pipe does not allow.
            raise TableError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
        with path.open(encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError:
        kind = "a workbook, not CSV" if path.suffix.lower() in WORKBOOK_SUFFIXES else "not UTF-8 text"
        raise TableError(f"{path} is {kind}. In a spreadsheet, save it as 'CSV UTF-8'.") from None
    except WriteError:
        raise
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror}.") from error
