"""The command line. Commands import their work when run, so that `--help` answers at once."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from bonaface import __version__
from bonaface.errors import BonafaceError
from bonaface.terminal import printable

app = typer.Typer(
    help="Detect face morphs and presentation attacks in identity checks.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks would print pixels and embeddings.
)

_COMMANDS = (
    "check compare register refit liveness morph score evaluate vulnerability calibrate train "
    "serve accounts study models demo"
)
for _name in _COMMANDS.split():
    import_module(f"bonaface.cli.{_name}").register(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"bonaface {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="bonaface")
    except (BonafaceError, OSError) as error:
        typer.echo("\n".join(map(printable, f"Error: {error}".split("\n"))), err=True)
        sys.exit(2)
