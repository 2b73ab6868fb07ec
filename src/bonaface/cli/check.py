"""`bonaface check`: document photos in, outcomes out."""

import os
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from bonaface.cli import batches, options

if TYPE_CHECKING:
    from bonaface.profiles import ProfileSource


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    inputs: batches.Inputs,
    live: Annotated[
        str | None, typer.Option(metavar="FILE", help="A live photo or video of the person, to compare with.")
    ] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="DIR", help="A morph detector from 'bonaface train'.")
    ] = None,
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
    out: batches.Out = None,
    report: options.Report = None,
    workers: batches.Workers = None,
    cluster: batches.Cluster = None,
    timeout: batches.Timeout = None,
) -> None:
    """Check document photos for morphing.

    The exit status is 0 if all pass, 1 if any needs a review or a retake, and 2 after any error.
    """
    from bonaface.batch import Output, find_inputs, settings_of
    from bonaface.batch.checking import COLUMNS, check_input

    chosen: ProfileSource = profile
    output = None
    if out:
        from bonaface.profiles import load_profile

        chosen = load_profile(profile)  # Once, so that a file that changes under the run cannot mix its rows.
        against = os.path.realpath(live) if live else ""
        output = Output(
            out, settings_of("check", profile=chosen, detector=detector, live=against), COLUMNS, inputs
        )
    status = batches.screen_files(
        partial(check_input, profile=chosen, detector=detector),
        partial(find_inputs, inputs, live=live),
        as_json=as_json,
        output=output,
        report=batches.ReportFile(report, "check.html", "Photo check") if report else None,
        workers=workers,
        cluster=cluster,
        timeout_s=timeout,
    )
    raise typer.Exit(status)
