"""What every report shares: templates that escape all text, one style, and safe writing."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bonaface import __version__
from bonaface.files import check_output, write_atomically

TEMPLATES = Path(__file__).parent / "templates"
STYLE = TEMPLATES / "style.css"

_MARK = b'<meta name="generator" content="bonaface'


@cache
def environment() -> Environment:
    """Templates extend base.html. `|percent` and `|number` show None as a dash."""
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters["percent"] = lambda share, digits=1: (
        "\N{EN DASH}" if share is None else f"{share:.{digits}%}"
    )
    jinja.filters["number"] = lambda value, digits=3: (
        "\N{EN DASH}" if value is None else f"{value:.{digits}f}"
    )
    return jinja


def render(template: str, *, title: str, **values: object) -> str:
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return environment().get_template(template).render(title=title, version=__version__, made=made, **values)


def check_report_path(path: Path) -> None:
    """Refuse a path that holds anything but an earlier report. Call this before the work starts."""
    check_output(path, suffixes=(".html", ".htm"), replaces=_is_report, kind="a bonaface report")


def write_report(path: Path, template: str, *, title: str, **values: object) -> None:
    """Write a page that only its owner can read, since a report may hold faces and names."""
    check_report_path(path)
    write_atomically(path, render(template, title=title, **values), private=True)


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(400)
