"""`bonaface check`: document photos in, outcomes out."""

import os
from functools import partial
from typing import Annotated

import typer

from bonaface.cli import batches, options


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    inputs: batches.Inputs,
    live: Annotated[
        str | None, typer.Option(metavar="FILE", help="A live photo or video of the person, to compare with.")
    ] = None,
    detector: options.Detector = None,
    liveness_detector: options.LivenessDetector = "liveness",
    profile: options.ProfileName = "default",
    ignore_column: batches.IgnoreColumn = None,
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
    from bonaface.batch.screening import check_columns, check_input
    from bonaface.screening.screener import Screener

    screener, output = Screener(profile, detector, liveness_detector=liveness_detector), None
    if out:
        settings = settings_of("check", **screener.options, live=os.path.realpath(live) if live else "")
        output = Output(out, settings, check_columns(), inputs)
    status = batches.screen_files(
        partial(check_input, screener),
        partial(find_inputs, inputs, live=live, ignore=ignore_column or ()),
        as_json=as_json,
        output=output,
        report=batches.ReportFile(report, "Photo check") if report else None,
        workers=workers,
        cluster=cluster,
        timeout_s=timeout,
    )
    raise typer.Exit(status)
