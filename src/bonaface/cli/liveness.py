"""`bonaface liveness` and `bonaface fit-camera`: live captures in, outcomes or a camera's model out."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from bonaface.cli import batches, options
from bonaface.errors import require_analysis
from bonaface.terminal import printable


def register(app: typer.Typer) -> None:
    app.command()(liveness)
    app.command()(fit_camera)


def liveness(
    inputs: batches.Inputs,
    frames: Annotated[
        bool, typer.Option("--frames", help="Take each folder as the frames of one video.")
    ] = False,
    detector: options.Detector = None,
    profile: options.ProfileName = "default",
    ignore_column: batches.IgnoreColumn = None,
    as_json: options.Json = False,
    out: batches.Out = None,
    report: options.Report = None,
    flagged: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="List the captures for review in a manifest, to be labelled."),
    ] = None,
    workers: batches.Workers = None,
    cluster: batches.Cluster = None,
    timeout: batches.Timeout = None,
) -> None:
    """Tell a live face from a print, a screen or a paper mask, in photos and videos.

    The exit status is 0 if all pass, 1 if any needs a review or a retake, and 2 after any error.
    """
    from bonaface.batch import Output, settings_of
    from bonaface.batch.captures import Flagged, find_captures
    from bonaface.batch.jobs import VIDEO_TIMEOUT_S
    from bonaface.batch.screening import liveness_columns, screen_capture
    from bonaface.screening.screener import Screener

    suspects = Flagged(flagged, other_outputs=(out, report)) if flagged else None
    screener, output = Screener(profile, liveness_detector=detector), None
    if out:
        settings = settings_of("liveness", **screener.options, frames=str(frames))
        output = Output(out, settings, liveness_columns(), inputs)
    status = batches.screen_files(
        partial(screen_capture, screener),
        partial(find_captures, inputs, frames=frames, ignore=ignore_column or ()),
        as_json=as_json,
        output=output,
        report=batches.ReportFile(report, "Liveness check", screener.profile.name) if report else None,
        workers=workers,
        cluster=cluster,
        timeout_s=timeout or VIDEO_TIMEOUT_S,
        watch=suspects.note if suspects else None,
    )
    if suspects:
        typer.echo(printable(suspects.write()), err=True)
    raise typer.Exit(status)


def fit_camera(
    inputs: batches.Inputs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the model and its profile.")],
    method: Annotated[Literal["one-class-svm", "autoencoder"], typer.Option()] = "one-class-svm",
    features: Annotated[Literal["network", "colour-lbp"], typer.Option()] = "network",
    false_alarm_rate: Annotated[
        float, typer.Option(min=0.001, max=0.5, help="The share of genuine captures that may be flagged.")
    ] = 0.01,
    profile: options.ProfileName = "default",
    seed: options.Seed = 0,
    workers: batches.Workers = None,
) -> None:
    """Learn what one camera's genuine captures look like, so that unknown attacks stand out.

    The new profile is --profile with the model added. Rows that a manifest labels as attacks are left out.
    """
    require_analysis()
    from bonaface.training.liveness.camera import PROFILE_FILE, fit_site

    summary = fit_site(
        inputs,
        out,
        method=method,
        features=features,
        false_alarm_rate=false_alarm_rate,
        profile=profile,
        seed=seed,
        workers=workers,
    )
    for line in (*summary, f"Use it with: bonaface liveness --profile {out / PROFILE_FILE} INPUT..."):
        typer.echo(printable(line))
