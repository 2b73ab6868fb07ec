"""`bonaface compare`: whether two photos show one person."""

from functools import partial
from typing import Annotated

import typer

from bonaface.cli import options
from bonaface.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    first: Annotated[str, typer.Argument(metavar="PHOTO", help="A photo of one face.")],
    second: Annotated[str, typer.Argument(metavar="PHOTO", help="The photo to compare it with.")],
    matcher: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR|FILE", help="sface, dlib, a folder from refit, or an ONNX file."),
    ] = None,
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
) -> None:
    """Tell whether two photos show the same person.

    This does not look for morphs: 'check --live' does. The exit status is 0 for the same person, 1 for
    different people or a photo that needs a retake, and 2 after an error.
    """
    from bonaface.batch import Worker
    from bonaface.cli.display import show_results
    from bonaface.results import Outcome, Result
    from bonaface.screening.screener import Screener

    with Worker() as worker:
        try:
            result = worker.call(partial(Screener(profile).compare, first, second, matcher=matcher))
        except InputError as error:
            result = Result(outcome=Outcome.ERROR, reasons=(str(error),))
    raise typer.Exit(show_results([result.to_dict()], as_json=as_json))
