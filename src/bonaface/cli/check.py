"""`bonaface check`: document photos in, outcomes out."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bonaface.cli import batches, options
from bonaface.cli.serve import require_server
from bonaface.errors import InputError

if TYPE_CHECKING:
    from bonaface.batch import Record
    from bonaface.screening.screener import Screener


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    inputs: batches.Inputs,
    live: Annotated[
        str | None, typer.Option(metavar="FILE", help="A live photo or video of the person, to compare with.")
    ] = None,
    previous: Annotated[
        str | None, typer.Option(metavar="FILE", help="The holder's earlier photo, for a renewal.")
    ] = None,
    register_folder: options.Register = None,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="Who the applicant claims to be in the register.")
    ] = None,
    detector: options.Detector = None,
    liveness_detector: options.LivenessDetector = "liveness",
    profile: options.ProfileName = "default",
    ignore_column: batches.IgnoreColumn = None,
    as_json: options.Json = False,
    out: batches.Out = None,
    report: options.Report = None,
    queue: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Put each 'review' into this queue of 'bonaface serve'."),
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="The same, for a queue in PostgreSQL.")
    ] = None,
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

    screener = Screener(profile, detector, liveness_detector=liveness_detector, register=register_folder)
    output = None
    if out:
        files = {
            name: file and os.path.realpath(file) for name, file in (("live", live), ("previous", previous))
        }
        chosen = screener.options | files | {"register": screener.register_revision()}
        columns = check_columns(with_register=register_folder is not None)
        output = Output(out, settings_of("check", **chosen), columns, inputs)
    with _queueing(queue, database, screener, workers) as watch:
        status = batches.screen_files(
            partial(check_input, screener),
            partial(
                find_inputs, inputs, live=live, previous=previous, subject=subject, ignore=ignore_column or ()
            ),
            as_json=as_json,
            output=output,
            report=batches.ReportFile(report, "Photo check", screener.profile.name) if report else None,
            workers=workers,
            cluster=cluster,
            timeout_s=timeout,
            watch=watch,
        )
    raise typer.Exit(status)


@contextmanager
def _queueing(
    folder: Path | None, url: str | None, screener: Screener, workers: int | None
) -> Iterator[Callable[[Record], None] | None]:
    """Yield a function that notes results, and put the flagged ones in the queue when the block ends."""
    if not (folder or url):
        yield None
        return
    require_server()
    from bonaface.batch.screening import input_of
    from bonaface.server.loading import load
    from bonaface.server.store.database import open_database
    from bonaface.server.store.queue import ReviewQueue

    flagged, faults = [], list[str]()

    def note(record: Record) -> None:
        if record["outcome"] == "review":
            flagged.append(input_of(record))

    with closing(open_database(folder, url)) as database:
        yield note
        added = load(ReviewQueue(database), screener, flagged, workers=workers, on_fault=faults.append)
    batches.tell(f"New cases in the queue: {added:,}, of {len(flagged):,} flagged.")
    if faults:
        raise InputError("\n".join(faults))
