"""`bonaface compare`: whether two photos show one person."""

from typing import TYPE_CHECKING, Annotated

import typer

from bonaface.cli import options
from bonaface.errors import InputError

if TYPE_CHECKING:
    from bonaface.results import CompareResult

_TIMEOUT_S = 300  # A first run also fetches the matcher.


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    first: Annotated[str, typer.Argument(metavar="PHOTO", help="A photo of one face.")],
    second: Annotated[str, typer.Argument(metavar="PHOTO", help="The photo to compare it with.")],
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
) -> None:
    """Tell whether two photos show the same person.

    This does not look for morphs: 'check --live' does. The exit status is 0 for the same person, 1 for
    different people or a photo that needs a retake, and 2 after an error.
    """
    from bonaface.batch import Worker
    from bonaface.batch.jobs import fetch_face_models
    from bonaface.cli.display import show_results
    from bonaface.results import CompareResult, Outcome

    with Worker(fetch_face_models) as worker:
        try:
            result = worker.call(_compare, first, second, profile, timeout_s=_TIMEOUT_S)
        except InputError as error:
            result = CompareResult(outcome=Outcome.ERROR, reasons=(str(error),))
    raise typer.Exit(show_results([result.to_dict()], as_json=as_json))


def _compare(first: str, second: str, profile: str) -> "CompareResult":
    from bonaface.screening import pair

    return pair.compare(first, second, profile=profile)
