"""What the commands that screen many files share: their options, and the way from inputs to results."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Protocol

import typer

from bonaface.cli.display import show_results, with_progress
from bonaface.terminal import printable

if TYPE_CHECKING:
    from bonaface.batch import Input, Output, Record
    from bonaface.results import Result

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or CSV manifests.")]
IgnoreColumn = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A manifest's column of photos that need no check. Repeatable."),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write results to .csv or .jsonl. The same command resumes a cut run."),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Worker processes. By default one per core, four at most."),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler; its nodes read the files.")
]
Timeout = Annotated[
    float | None,
    typer.Option(min=1, max=86400, metavar="SECONDS", help="Give up on a file after this long."),
]

_SKIPS_NAMED = 20


class Verb(Protocol):
    """It runs in a worker, so it must be a function of a module, or a `partial` of one."""

    def __call__(self, item: Input, /, *, explain: bool) -> Result: ...


@dataclass(frozen=True, slots=True)
class ReportFile:
    path: Path
    title: str
    profile: str


def screen_files(
    verb: Verb,
    find: Callable[..., Iterator[Input]],
    *,
    as_json: bool,
    output: Output | None,
    report: ReportFile | None,
    workers: int | None,
    cluster: str | None = None,
    timeout_s: float | None = None,
    watch: Callable[[Record], object] | None = None,
) -> int:
    """Run `verb` on what `find(on_skip=...)` yields, show and save the results; return the exit status."""
    from bonaface.batch import run_job
    from bonaface.batch.screening import failure_record, record_of

    run = partial(run_job, on_failure=failure_record, workers=workers, cluster=cluster, timeout_s=timeout_s)
    work, cases, skips = partial(record_of, verb, None), None, Skips()
    if output:
        output = replace(output, keeps_reviews=True, on_note=tell)
    if report:
        from bonaface.reports.cases import Cases
        from bonaface.reports.page import check_report_path
        from bonaface.reports.pictures import evidence_uris

        check_report_path(report.path)
        work, cases = partial(record_of, verb, evidence_uris), Cases()

    def records() -> Iterator[Record]:
        for record in run(work, find(on_skip=skips.note), output=output):
            if watch:
                watch(record)
            if cases:
                cases.add(record)
            yield record

    status = show_results(with_progress(records(), find), as_json=as_json)
    skips.sum_up()
    if report and cases:
        cases.illustrate(partial(run, work))
        cases.write(report.path, title=report.title, profile=report.profile)
        tell(f"Report: {report.path}")
    return status


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)  # A progress bar redirects this, but not `typer.echo`.


class Skips:
    def __init__(self) -> None:
        self._count = 0

    def note(self, path: str) -> None:
        self._count += 1
        if self._count <= _SKIPS_NAMED:
            tell(f"Skipped, as it is nothing to check: {path}")

    def sum_up(self) -> None:
        if self._count > _SKIPS_NAMED:
            tell(f"Skipped {self._count - _SKIPS_NAMED:,} more files that are nothing to check.")
