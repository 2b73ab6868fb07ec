"""What the commands that measure share: rates as people type them, and tables on the terminal."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

import typer

from bonaface.terminal import printable

if TYPE_CHECKING:
    from bonaface.reports.sheets import Sheet

Split = Annotated[str | None, typer.Option(metavar="NAME", help="Only the rows of this split, such as test.")]
Export = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write each figure as PDF, and each table as LaTeX and CSV."),
]


def rate(text: str) -> float:
    """Read "0.01" or "1%". A bare "1" or "5" could be meant either way, and is refused."""
    number = str(text).strip().replace(",", ".")
    try:
        share = float(Decimal(number[:-1]) / 100 if number.endswith("%") else number)
    except ArithmeticError, ValueError:
        share = 0
    if not 0 < share < 1:
        raise typer.BadParameter(f"{text!r} is not a rate between 0 and 1. Write it as 0.01 or as 1%.")
    return share


def print_sheets(sheets: Iterable[Sheet]) -> None:
    """Columns are never cut or wrapped, so that each figure can be copied whole."""
    for sheet in sheets:
        rows = [list(map(printable, row)) for row in (sheet.headings, *sheet.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        typer.secho(printable(sheet.title), bold=True)
        for row in rows:
            cells = (
                cell.ljust(width) if place < sheet.text_columns else cell.rjust(width)
                for place, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            typer.echo(f"  {'  '.join(cells)}".rstrip())
        for line in textwrap.wrap(printable(sheet.caption), 100):
            typer.secho(f"  {line}", dim=True)
        typer.echo()


def print_notes(notes: Iterable[str], *, as_json: bool) -> None:
    for note in notes:
        typer.echo(f"Note: {printable(note)}", err=as_json)


class Measurement(Protocol):
    @property
    def notes(self) -> Sequence[str]: ...

    def to_dict(self) -> dict[str, Any]: ...


def show(result: Measurement, sheets: Iterable[Sheet], *, as_json: bool) -> None:
    """Print a result as one line of JSON or as its tables, and then its notes."""
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        print_sheets(sheets)
    print_notes(result.notes, as_json=as_json)


def tell(news: str) -> None:
    """Print a line to standard error."""
    typer.echo(printable(news), err=True)


def check_outputs(report: Path | None, export: Path | None, name: str) -> None:
    """Before the work, refuse a --report or --export that cannot be written. `name` is the export's."""
    if report:
        from bonaface.reports.page import check_report_path

        check_report_path(report)
    if export:
        from bonaface.reports.export import check_export_folder

        check_export_folder(export, name)
