"""`bonaface refit`: fitting the differential detectors to another matcher or site."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import options
from bonaface.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command()(refit)


def refit(
    pairs: Annotated[Path, typer.Argument(help="A manifest of genuine pairs: path, live and subject.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the models and their profile.")],
    matcher: Annotated[
        str | None,
        typer.Option(metavar="FILE|HUB_ID", help="An ArcFace-style ONNX model. By default, dlib's."),
    ] = None,
    people: Annotated[
        Path | None, typer.Option(metavar="MANIFEST", help="More people, to choose the match threshold on.")
    ] = None,
    measure: Annotated[
        list[Path] | None, typer.Option(metavar="MANIFEST", help="Labelled pairs to report on as well.")
    ] = None,
    false_match_rate: Annotated[float, typer.Option(help="The share of impostors to accept.")] = 0.001,
    false_alarm_rate: Annotated[float, typer.Option(help="The share of genuine pairs to flag.")] = 0.01,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the morphs and embeddings here for a later run.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit the match threshold and the differential detectors, for another matcher or your own pairs."""
    from functools import partial
    from tempfile import TemporaryDirectory

    from bonaface.training.differential import refit as fitting

    if not (0 < false_match_rate < 1 and 0 < false_alarm_rate < 1):
        raise UsageError("A rate is a fraction between 0 and 1, such as 0.001 for 0.1%.")
    tell = partial(typer.echo, err=True)
    with TemporaryDirectory() as temporary:
        job = fitting.Job(
            pairs=pairs,
            out=out,
            work=cache or Path(temporary),
            matcher=matcher,
            people=people,
            measure=measure or (),
            false_match_rate=false_match_rate,
            false_alarm_rate=false_alarm_rate,
            seed=seed,
        )
        for part in fitting.refit(job, tell):
            typer.echo(part.rstrip() + "\n")
    if (profile := out / fitting.PROFILE_FILE).exists():
        tell(f"Use it with: --profile {profile}")
