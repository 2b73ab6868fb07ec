"""Showing results: a table or JSON Lines on standard output, progress on standard error, an exit status."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import typer

from bonaface.errors import BonafaceError

Item = TypeVar("Item")

_COLOURS = {"pass": "green", "review": "red", "retake": "yellow", "error": "magenta"}
_EXIT_STATUS = {"pass": 0, "review": 1, "retake": 1, "error": 2}
# Each finding's number, under the heading that the table gives it.
_NUMBERS = {"morph": "score", "differential": "score", "liveness": "score", "match": "similarity"}


def show_results(records: Iterable[dict[str, Any]], *, as_json: bool) -> int:
    """Print each result (from `to_dict`) as it comes, and return the exit status."""
    from bonaface.batch.output import json_line

    counts: Counter[str] = Counter()
    thresholds: dict[str, float] = {}
    for record in records:
        if as_json:
            print(json_line(record), end="", flush=True)
        else:
            # An unreadable first input does not say which findings there are, so columns may come later.
            new = {name: record[name]["threshold"] for name in _NUMBERS.keys() - thresholds if name in record}
            thresholds |= new
            findings = [name for name in _NUMBERS if name in thresholds]
            if new or not counts:
                _print("  ".join(["outcome", *findings, *(["file"] if "path" in record else [])]), bold=True)
            _print_row(record, findings)
        counts[record["outcome"]] += 1
    if thresholds:
        _print(f"Thresholds: {', '.join(f'{name} {thresholds[name]:.3f}' for name in findings)}.", dim=True)
    if counts.total() > 1:
        tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in _COLOURS if counts[outcome])
        typer.echo(f"{counts.total():,} checked: {tally}.", err=True)
    return max((_EXIT_STATUS[outcome] for outcome in counts), default=0)


def _print_row(record: Mapping[str, Any], findings: list[str]) -> None:
    cells = [record["outcome"].ljust(len("outcome"))]
    for name in findings:
        number = record.get(name, {}).get(_NUMBERS[name])
        cells.append(("-" if number is None else f"{number:.3f}").rjust(len(name)))
    _print("  ".join([*cells, record.get("path") or ""]).rstrip(), fg=_COLOURS[record["outcome"]])
    for reason in record["reasons"]:
        _print(f"{'':9}{reason}")


def _print(line: str, **style: Any) -> None:
    text = printable(line)
    print(typer.style(text, **style) if style and sys.stdout.isatty() else text, flush=True)


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal, forge a line or break its encoding."""
    plain = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)


def with_progress(results: Iterable[Item], inputs: Callable[[], Iterable[object]]) -> Iterator[Item]:
    """Pass results through, with a bar if standard error is a terminal. `inputs` is counted on the side."""
    if not sys.stderr.isatty():
        yield from results
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    console = Console(stderr=True, soft_wrap=True)
    bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())
    task = bar.add_task("", total=None)

    def count() -> None:
        with suppress(BonafaceError):  # The run itself reports a bad manifest.
            bar.update(task, total=sum(1 for _ in inputs()))

    threading.Thread(target=count, daemon=True).start()
    with bar:
        for result in results:
            bar.advance(task)
            yield result
