"""Showing results: a table or JSON Lines on standard output, progress on standard error, an exit status."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from bonaface.detectors.findings import score_labels, score_of
from bonaface.errors import BonafaceError
from bonaface.files import writing
from bonaface.terminal import printable

_STANDARD_OUTPUT = Path("Standard output")
_COLOURS = {"pass": "green", "review": "red", "retake": "yellow", "error": "magenta"}
_EXIT_STATUS = {"pass": 0, "review": 1, "retake": 1, "error": 2}


def show_results(records: Iterable[dict[str, Any]], *, as_json: bool) -> int:
    """Print each result (from `to_dict`) as it comes, and return the exit status."""
    from bonaface.batch.output import json_line

    counts: Counter[str] = Counter()
    table = _ResultTable()
    for record in records:
        if as_json:
            _write(json_line(record))
        else:
            table.print_row(record)
        counts[record["outcome"]] += 1
    table.print_thresholds()
    if counts.total() > 1:
        tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in _COLOURS if counts[outcome])
        typer.echo(f"{counts.total():,} checked: {tally}.", err=True)
    return max((_EXIT_STATUS[outcome] for outcome in counts), default=0)


class _ResultTable:
    """Rows are printed as they come. A note is printed once, and later rows refer to it by its number."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None
        self._thresholds: dict[str, tuple[float, float]] = {}
        self._notes: dict[str, int] = {}

    def print_row(self, record: Mapping[str, Any]) -> None:
        labels = score_labels()
        for name in labels.keys() & record.keys():  # A register has a threshold for each search.
            seen = (*self._thresholds.get(name, ()), record[name]["threshold"])
            self._thresholds[name] = min(seen), max(seen)
        # An unreadable first input does not say which findings there are, so columns may come later.
        if (columns := [name for name in labels if name in self._thresholds]) != self._columns:
            self._columns = columns
            print_line("  ".join(["outcome", *columns, *(["file"] if "path" in record else [])]), bold=True)
        cells = [record["outcome"].ljust(len("outcome"))]
        for name in columns:
            score = score_of(record.get(name))
            cells.append(("-" if score is None else f"{score:.3f}").rjust(len(name)))
        notes = [note for note in record.get("notes", ()) if note not in record["reasons"]]
        marks = "".join(f"[{self._notes[note]}]" for note in notes if note in self._notes)
        print_line(
            "  ".join([*cells, record.get("path") or "", marks]).rstrip(), fg=_COLOURS[record["outcome"]]
        )
        for reason in record["reasons"]:
            print_line(f"{'':9}{reason}")
        for note in notes:
            if note not in self._notes:
                self._notes[note] = len(self._notes) + 1
                print_line(f"{'':9}[{self._notes[note]}] {note}", dim=True)

    def print_thresholds(self) -> None:
        if self._columns:
            spans = (dict.fromkeys(f"{end:.3f}" for end in self._thresholds[name]) for name in self._columns)
            listed = ", ".join(
                f"{name} {' to '.join(span)}" for name, span in zip(self._columns, spans, strict=True)
            )
            print_line(f"Thresholds: {listed}.", dim=True)


def print_line(line: str, **style: Any) -> None:
    text = printable(line)
    _write((typer.style(text, **style) if style and sys.stdout.isatty() else text) + "\n")


def _write(text: str) -> None:
    with writing(_STANDARD_OUTPUT):
        print(text, end="", flush=True)


def with_progress[Item](results: Iterable[Item], inputs: Callable[[], Iterable[object]]) -> Iterator[Item]:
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
