"""`bonaface check`: document photos in, outcomes out."""

from functools import partial
from typing import Annotated

import typer

from bonaface.cli import options, running


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    inputs: running.Inputs,
    live: Annotated[
        str | None, typer.Option(metavar="FILE", help="A live photo or video of the person, to compare with.")
    ] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="DIR", help="A morph detector from 'bonaface train'.")
    ] = None,
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
    out: running.Out = None,
    report: options.Report = None,
    workers: running.Workers = None,
    cluster: running.Cluster = None,
    timeout: running.Timeout = None,
) -> None:
    """Check document photos for morphing.

    The exit status is 0 if all pass, 1 if any needs a review or a retake, and 2 after any error.
    """
    from bonaface.batch import Output, find_inputs, settings_of
    from bonaface.batch.checking import COLUMNS, check_input

    status = running.screen_files(
        partial(check_input, profile=profile, detector=detector),
        partial(find_inputs, inputs, live=live),
        as_json=as_json,
        output=Output(out, settings_of("check", profile=profile, detector=detector), COLUMNS)
        if out
        else None,
        report=running.ReportFile(report, "check.html", "Photo check") if report else None,
        workers=workers,
        cluster=cluster,
        timeout_s=timeout,
    )
    raise typer.Exit(status)
