"""`bonaface refit`: fitting the differential detectors to another matcher or site."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import options
from bonaface.cli.figures import rate, tell
from bonaface.errors import require_analysis


def register(app: typer.Typer) -> None:
    app.command()(refit)


def refit(
    pairs: Annotated[Path, typer.Argument(help="A manifest of genuine pairs: path, live and subject.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the models and their profile.")],
    matcher: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="sface (the default), dlib, an earlier folder, an ONNX file or a hub id."
        ),
    ] = None,
    people: Annotated[
        list[Path] | None, typer.Option(metavar="MANIFEST", help="More people, to choose the thresholds on.")
    ] = None,
    measure: Annotated[
        list[Path] | None, typer.Option(metavar="MANIFEST", help="Labelled pairs to report on as well.")
    ] = None,
    false_match_rate: Annotated[
        float, typer.Option(parser=rate, metavar="RATE", help="The share of impostors to accept.")
    ] = 0.001,
    false_alarm_rate: Annotated[
        float, typer.Option(parser=rate, metavar="RATE", help="The share of genuine pairs to flag.")
    ] = 0.01,
    svm: Annotated[
        bool, typer.Option("--svm", help="Add Scherhag's SVM, whose weights hold traces of these people.")
    ] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the morphs and embeddings here for a later run.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit the match threshold and the differential detectors, for another matcher or your own pairs."""
    require_analysis()
    from tempfile import TemporaryDirectory

    from bonaface.training.differential import refit as fitting

    with TemporaryDirectory() as temporary:
        job = fitting.Job(
            pairs=pairs,
            out=out,
            work=cache or Path(temporary),
            matcher=matcher,
            people=people or (),
            measure=measure or (),
            false_match_rate=false_match_rate,
            false_alarm_rate=false_alarm_rate,
            svm=svm,
            seed=seed,
        )
        for part in fitting.refit(job, tell):
            typer.echo(part.rstrip() + "\n")
    if (profile := out / fitting.PROFILE_FILE).exists():
        tell(f"Use it with: --profile {profile}")
