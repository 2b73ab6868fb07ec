"""Results for a paper: each figure as PDF, each table as LaTeX and CSV.

Every file's name starts with the export's name, so several commands can share a folder. NAME-contents.json
lists what was written, and a later export replaces nothing else.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bonaface.datasets import csv_line
from bonaface.errors import UsageError
from bonaface.files import check_output_folder, write_atomically
from bonaface.json_files import JsonFile
from bonaface.reports.sheets import DASH, Number, Sheet

if TYPE_CHECKING:
    from bonaface.reports.plots import Plot

_SUFFIXES = (".pdf", ".tex", ".csv")
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # After a line break, these would be its arguments.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class _Contents(JsonFile):
    format_version: Literal[1] = 1
    files: tuple[tuple[str, str], ...] = ()
    """Each file's name and SHA-256."""


def check_export_folder(folder: Path, name: str) -> None:
    """Raise `UsageError` if the export could replace a file that someone else wrote or edited."""
    check_output_folder(folder, replaces=bool)
    if edited := sorted(_files_in(folder, name) - _listed(folder, name)):
        raise UsageError(
            f"{folder / edited[0][0]} is not as an earlier export left it. Move it, or choose another folder."
        )


def export(
    folder: Path,
    name: str,
    sheets: Iterable[Sheet],
    plots: Iterable[Plot],
    data: Mapping[str, Iterable[Sequence[object]]] | None = None,
    *,
    private: bool = False,
) -> None:
    """Write the tables, the figures and any further CSV `data` (by title, headings first) into `folder`."""
    check_export_folder(folder, name)
    files: dict[str, bytes] = {}

    def stem_for(title: str, suffix: str) -> str:
        words = re.findall(r"[a-z0-9]+", title.lower())
        stem = free = "-".join([name, *words])[:100].rstrip("-")
        count = 1
        while free + suffix in files:
            free = f"{stem}-{(count := count + 1)}"
        return free

    for sheet in sheets:
        stem = stem_for(sheet.title, ".csv")
        files |= {f"{stem}.csv": _csv(_numeric_rows(sheet)), f"{stem}.tex": latex(sheet, stem).encode()}
    for title, rows in (data or {}).items():
        files[stem_for(title, ".csv") + ".csv"] = _csv(rows)
    for plot in plots:
        files[stem_for(plot.title, ".pdf") + ".pdf"] = plot.pdf()

    earlier, written = _files_in(folder, name), {(file, _digest(content)) for file, content in files.items()}
    _write_contents(folder, name, earlier | written)  # So that an export that is cut off can be repeated.
    for file, content in files.items():
        write_atomically(folder / file, content, private=private)
    for file in {file for file, _ in earlier} - files.keys():
        (folder / file).unlink()
    _write_contents(folder, name, written)


def latex(sheet: Sheet, label: str) -> str:
    """A table for `\\input`, which needs the packages booktabs and graphicx. It shrinks if it is too wide."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(r"\quad " * cell.startswith(" ") + _escaped(cell) for cell in cells) + r" \\"

    alignment = ("l" * sheet.text_columns).ljust(len(sheet.headings), "r")
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_escaped(f'{sheet.title}. {sheet.caption}')}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", line(sheet.headings), r"\midrule", *map(line, sheet.rows), r"\bottomrule"),
        *(r"\end{tabular}}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip().translate(_LATEX)


def _numeric_rows(sheet: Sheet) -> Iterator[list[object]]:
    """Unrounded numbers, rates as fractions, and two more columns wherever there are intervals."""
    columns = range(len(sheet.headings))
    ranged = [any(getattr(row[at], "interval", None) for row in sheet.rows) for at in columns]

    def parts(cell: str) -> list[object]:
        if isinstance(cell, Number):
            return [cell.value, *(cell.interval or (None, None))]
        return [None if cell == DASH else cell.strip(), None, None]

    headings: list[list[object]] = [
        [each or "name", f"{each} low", f"{each} high"] for each in sheet.headings
    ]
    for row in (headings, *([*map(parts, row)] for row in sheet.rows)):
        yield [part for cell, wide in zip(row, ranged, strict=True) for part in cell[: 3 if wide else 1]]


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    return "".join(map(csv_line, rows)).encode(errors="backslashreplace")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _files_in(folder: Path, name: str) -> set[tuple[str, str]]:
    paths = (path for path in folder.glob(f"{name}-*") if path.suffix in _SUFFIXES)
    return {(path.name, _digest(path.read_bytes())) for path in paths}


def _listed(folder: Path, name: str) -> set[tuple[str, str]]:
    path = folder / f"{name}-contents.json"
    return set(_Contents.read(path).files) if path.exists() else set()


def _write_contents(folder: Path, name: str, files: set[tuple[str, str]]) -> None:
    _Contents(files=tuple(sorted(files))).write(folder / f"{name}-contents.json")
