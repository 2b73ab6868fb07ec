"""`bonaface calibrate`: a site's own genuine photos in, a profile out."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bonaface.cli import batches
from bonaface.cli.display import with_progress
from bonaface.cli.figures import Split, rate, show, tell
from bonaface.cli.options import Json, Seed
from bonaface.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command()(calibrate)


def calibrate(
    photos: Annotated[Path, typer.Argument(metavar="PHOTOS", help="A folder or manifest of genuine photos.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE.json", help="The profile. One that exists keeps its other settings.")
    ],
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(parser=rate, metavar="RATE", help="The share of genuine photos to flag. By default 1%."),
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="morph (the default), differential, liveness, matcher or a folder from 'train'.",
        ),
    ] = None,
    false_match_rate: Annotated[
        float | None,
        typer.Option(
            parser=rate,
            metavar="RATE",
            help="For the matcher: the share of strangers to match. By default 0.1%.",
        ),
    ] = None,
    matcher: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="Another matcher for the profile: dlib, a folder or an ONNX file."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="For the matcher: hold the rate in each group. May be repeated."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The profile to start from, such as enrolment.")
    ] = None,
    attacks: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How many to make, to measure the cost.")
    ] = 90,
    unfiltered: Annotated[
        bool, typer.Option("--unfiltered", help="Vouch for a sample of which nearly all is flagged now.")
    ] = False,
    split: Split = None,
    ignore_column: batches.IgnoreColumn = None,
    seed: Seed = 0,
    workers: batches.Workers = None,
    as_json: Json = False,
) -> None:
    """Set a threshold on a site's own genuine photos, and write a profile for --profile.

    The sample must be unfiltered, such as all genuine photos of one week: photos picked for their high
    scores push the threshold up. A false-alarm rate of 1% needs 300 photos, and a false match rate of 0.1%
    needs 78 people.
    """
    from bonaface import evaluation
    from bonaface.reports.calibration import calibration_sheet, match_calibration_sheet

    shared: dict[str, Any] = {"out": out, "profile": profile, "split": split, "seed": seed}
    shared |= {"workers": workers, "progress": with_progress}
    if detector == "matcher" or (detector is None and (false_match_rate or matcher)):
        if false_alarm_rate:
            raise UsageError(
                "The matcher's threshold is set for the share of strangers who match. "
                "Give --false-match-rate, such as 0.1%, in place of --false-alarm-rate."
            )
        matched = evaluation.calibrate_matcher(
            photos, false_match_rate=false_match_rate or 0.001, matcher=matcher, by=by or (), **shared
        )
        show(matched, [match_calibration_sheet(matched)], as_json=as_json)
    elif false_match_rate or matcher or by:
        raise UsageError("--false-match-rate, --matcher and --by are for --detector matcher.")
    else:
        result = evaluation.calibrate(
            photos,
            false_alarm_rate=false_alarm_rate or 0.01,
            detector=detector or "morph",
            attacks=attacks,
            unfiltered=unfiltered,
            ignore_columns=ignore_column or (),
            **shared,
        )
        show(result, [calibration_sheet(result)], as_json=as_json)
    tell(f"Wrote {out}. Use it with --profile {out}.")
