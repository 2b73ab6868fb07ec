"""`bonaface score`: a data set in, a score file out."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import batches, options
from bonaface.cli.display import with_progress
from bonaface.cli.figures import Split, print_notes, tell
from bonaface.errors import InputError
from bonaface.terminal import printable


def register(app: typer.Typer) -> None:
    app.command()(score)


def score(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="MANIFEST", help="Or a folder: with one folder per class, or a known data set."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The same command resumes a cut run.")],
    detector: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="morph, differential, liveness, matcher, a trained folder, FILE.onnx or FILE.py:FUNCTION.",
        ),
    ] = "morph",
    split: Split = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="N", help="One of OULU-NPU's: 1, 2, 3.1 to 3.6 or 4.1 to 4.6.")
    ] = None,
    profile: options.ProfileName = "default",
    ignore_column: batches.IgnoreColumn = None,
    workers: batches.Workers = None,
    cluster: batches.Cluster = None,
    timeout: batches.Timeout = None,
) -> None:
    """Run a detector over a data set, for 'bonaface evaluate'.

    An input that fails keeps its row, with an empty score and an error.
    """
    from bonaface.evaluation import scoring

    summary = scoring.score(
        source,
        detector,
        out,
        profile=profile,
        split=split,
        protocol=protocol,
        ignore_columns=ignore_column or (),
        workers=workers,
        cluster=cluster,
        timeout_s=timeout,
        progress=with_progress,
    )
    classes = ", ".join(f"{count:,} {name}" for name, count in summary.classes.items())
    tell(f"Wrote {summary.rows:,} rows to {out} ({summary.source}: {classes}).")
    print_notes(summary.notes, as_json=True)
    if summary.failed == summary.rows:
        raise InputError(printable(f"No input could be scored. {summary.first_error}"))
    if summary.failed:
        tell(f"{summary.failed:,} have no score, such as {summary.first_error}")
