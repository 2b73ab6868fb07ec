"""`bonaface calibrate`: a site's own genuine photos in, a profile out."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import batches
from bonaface.cli.display import printable, with_progress
from bonaface.cli.figures import Split, print_notes, print_sheets, rate
from bonaface.cli.options import Json, Seed


def register(app: typer.Typer) -> None:
    app.command()(calibrate)


def calibrate(
    photos: Annotated[Path, typer.Argument(metavar="PHOTOS", help="A folder or manifest of genuine photos.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE.json", help="The profile. One that exists keeps its other settings.")
    ],
    false_alarm_rate: Annotated[
        float,
        typer.Option(parser=rate, metavar="RATE", help="The share of genuine photos to flag, such as 1%."),
    ] = 0.01,
    detector: Annotated[
        str,
        typer.Option(metavar="NAME", help="morph, differential, liveness or a folder from 'bonaface train'."),
    ] = "morph",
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
    seed: Seed = 0,
    workers: batches.Workers = None,
    as_json: Json = False,
) -> None:
    """Set a threshold on a site's own genuine photos, and write a profile for --profile.

    The sample must be unfiltered, such as all genuine photos of one week: photos picked for their high
    scores push the threshold up. A rate of 1% needs 300 photos.
    """
    import json

    from bonaface.evaluation import calibration
    from bonaface.reports import sheets

    result = calibration.calibrate(
        photos,
        false_alarm_rate=false_alarm_rate,
        out=out,
        detector=detector,
        profile=profile,
        attacks=attacks,
        unfiltered=unfiltered,
        split=split,
        seed=seed,
        workers=workers,
        progress=with_progress,
    )
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        rows = [
            [name, f"{each.threshold:.6g}", sheets.rate(each.false_alarms), sheets.rate(each.misses)]
            for name, each in (("Shipped", result.shipped), ("Calibrated", result.calibrated))
        ]
        caption = (
            f"On {result.photos:,} genuine photos, and {result.attacks:,} {result.attacks_are} made from "
            f"them. Left out as attacks, copies, unreadable or too poor to judge: {result.left_out:,}."
        )
        print_sheets([sheets.Sheet(result.model, ["", "Threshold", "False alarms", "Missed"], rows, caption)])
    print_notes(result.notes, as_json=as_json)
    typer.echo(printable(f"Wrote {out}. Use it with --profile {out}."), err=True)
