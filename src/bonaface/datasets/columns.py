"""Reading a table of millions of rows as columns, a block at a time, with the same rules as row by row."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.datasets.tables import DECIMAL_PART, WHOLE_PART, Row, Table, keyword, lines_of, parse_number
from bonaface.datasets.writing import unguard
from bonaface.errors import TableError

type Codes = NDArray[Any]
"""Whole numbers from 0 that stand for texts. An empty cell is -1."""

MAX_CATEGORIES = 200

_BLOCK_CHARACTERS = 2**23
_LINE = "Line"  # No column can have this name, as theirs are in lower case.


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows of a table, as text."""

    table: Table
    frame: pl.DataFrame

    def texts(self, column: str) -> pl.Series:
        if column not in self.frame.columns:
            return pl.repeat("", len(self.frame), eager=True)
        return self.frame[column].str.strip_chars()

    def row(self, place: int) -> Row:
        cells = self.frame.row(place, named=True)
        line = cells.pop(_LINE)
        return Row(self.table, line, {name: unguard(cell.strip()) for name, cell in cells.items()})

    def convert(self, texts: pl.Series, read: Callable[[str], Any], dtype: type[pl.DataType]) -> pl.Series:
        """Apply `read` once to each distinct text. Its `ValueError` gains the file's name and the line."""
        distinct, values = texts.unique(maintain_order=True), []
        for text in distinct:
            try:
                values.append(read(unguard(text)))
            except ValueError as error:
                raise self.fault(texts == text, str(error)) from None
        return texts.replace_strict(distinct, pl.Series(values, dtype=dtype), return_dtype=dtype)

    def numbers(self, column: str) -> Floats:
        """NaN stands for a cell without a value."""
        texts = self.texts(column)
        pointed = texts if self.table.delimiter == "," else texts.str.replace(",", ".", literal=True)
        numbers = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
        if len(rest := np.flatnonzero(~np.isfinite(numbers))):

            def read(text: str) -> float | None:
                return parse_number(text, column, self.table.delimiter)

            numbers[rest] = Block(self.table, self.frame[rest]).convert(texts[rest], read, pl.Float64)
        return numbers

    def fault(self, rows: pl.Series, cause: str) -> TableError:
        return self.table.fault(self.frame[_LINE].filter(rows)[0], cause)


@dataclass(frozen=True, slots=True)
class Category:
    """A column with few distinct values."""

    codes: Codes
    names: tuple[str, ...]


class CategoryReader:
    """Collects a `Category`. Spellings that differ only in case or spacing are one, under the first."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._known: dict[str, tuple[int, str]] = {}
        self._parts: list[Codes] = []

    def add(self, block: Block, texts: pl.Series) -> None:
        self._parts.append(block.convert(texts, self._code, pl.Int16).to_numpy())

    def finish(self) -> Category:
        return Category(np.concatenate(self._parts), tuple(name for _, name in self._known.values()))

    def _code(self, text: str) -> int:
        if not text:
            return -1
        code, _ = self._known.setdefault(_category_key(text), (len(self._known), text))
        if code == MAX_CATEGORIES:
            raise ValueError(f"the column {self._column!r} has over {MAX_CATEGORIES} different values")
        return code


def _category_key(text: str) -> str:
    return text if re.fullmatch(r"[\W\d]+", text) else keyword(text)  # "-1" is not "1", nor "1-2" "1 2".


def blocks(table: Table) -> Iterator[Block]:
    """The table's rows without the blank ones. Polars splits plain text, and `Table` whatever has quotes."""
    line = table.lines_before
    names = [name or f"Unnamed {place}" for place, name in enumerate(table.columns)]
    with table.body() as stream:
        while text := stream.read(_BLOCK_CHARACTERS):
            text += next(lines_of(stream, table.path), "")
            count = text.count("\n") + (not text.endswith("\n"))
            frame = None if '"' in text else _split_plain(text, table, names)
            if frame is not None and len(frame) == count:
                frame = frame.with_row_index(_LINE, line + 1)
            else:  # A quoted cell may run on past the block's end.
                lines = chain(lines_of(StringIO(text), table.path), lines_of(stream, table.path))
                frame = _gather(table.records(lines, line), names, line + count)
            line = frame[_LINE][-1]
            cells = pl.nth([place for place, name in enumerate(table.columns, 1) if name])
            if len(frame := frame.filter(pl.any_horizontal(cells.str.strip_chars() != ""))):
                yield Block(table, frame)


def _split_plain(text: str, table: Table, names: list[str]) -> pl.DataFrame | None:
    spaced = table.delimiter == " " and (text.startswith(" ") or "  " in text or "\n " in text)
    if spaced or not table.columns[-1]:
        return None
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_csv(
            (text.removesuffix("\n") + "\n").encode(),  # Without a line end, a surplus cell is overlooked.
            has_header=False,
            separator=table.delimiter,
            quote_char=None,
            schema=dict.fromkeys(names, pl.String),
        )
        if (spill := table.after_score) and table.holds_remarks(spill):
            score, remark = (frame[:, place].str.strip_chars() for place in (spill - 1, spill))
            whole = score.str.replace("\N{MINUS SIGN}", "-").str.contains(WHOLE_PART)
            if (whole & remark.str.contains(DECIMAL_PART)).any():
                return None  # `Table.records` names the fault.
        return frame.fill_null("")
    return None


def _gather(records: Iterable[tuple[int, list[str]]], names: list[str], last_line: int) -> pl.DataFrame:
    lines, cells = [], []
    for line, record in records:
        lines.append(line)
        cells += record
        if line >= last_line:
            break
    columns = {name: cells[place :: len(names)] for place, name in enumerate(names)}
    return pl.DataFrame({_LINE: lines, **columns})
