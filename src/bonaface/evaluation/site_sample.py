"""A site's genuine photos: measuring each once, and saying why any is left out."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bonaface.datasets import Entry, keyword
from bonaface.errors import UsageError
from bonaface.evaluation.data_sets import DataSet, Progress, map_photos
from bonaface.files import content_digest

# The rule of three: among fewer, a rate as high as the target could well show no error at all.
ERRORS_EXPECTED = 3

_CAUSES = {
    "missing": "missing",
    "unreadable": "unreadable",
    "poor": "too poor to judge",
    "copy": "copies of another",
    "attack": "labelled attack",
}


@dataclass(slots=True)
class SiteSample:
    """Runs the work on a sample in worker processes, and keeps count of the rows that are left out."""

    workers: int | None
    progress: Progress
    left_out: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def genuine_rows(self, data_set: DataSet, name: str | os.PathLike[str]) -> list[Entry]:
        """The rows that are not attacks. An export of the review queue is refused."""
        entries = list(data_set)
        if any(keyword(entry.cells.get("origin", "")) == "review_queue" for entry in entries):
            raise UsageError(
                f"{name} was exported from the review queue, which holds only high scores: it is for "
                "'train'. Calibration needs an unfiltered sample, such as all genuine photos of one week."
            )
        for entry in entries:
            if entry.is_attack:
                self._leave_out("attack", entry.path)
        return [entry for entry in entries if not entry.is_attack]

    def measure[Answer](
        self, function: Callable[[Entry], Answer | None], entries: Sequence[Entry]
    ) -> list[tuple[Entry, Answer]]:
        """Each distinct input with its answer. `function` gives None for one that is too poor to judge."""
        kept: dict[object, tuple[Entry, Answer]] = {}
        for entry, answer in zip(entries, self._map(partial(_with_digest, function), entries), strict=True):
            if isinstance(answer, str):
                lost = next((each for each in _files(entry) if not os.path.exists(each)), None)  # noqa: PTH110
                self._leave_out(*(("missing", lost) if lost else ("unreadable", f"{entry.path}: {answer}")))
            elif answer[1] is None:
                self._leave_out("poor", entry.path)
            elif answer[0] in kept:
                self._leave_out("copy", entry.path)
            else:
                kept[answer[0]] = entry, answer[1]
        return list(kept.values())

    def run[Answer](
        self, function: Callable[[Any], Answer | None], items: Sequence[Any]
    ) -> list[Answer | None]:
        """`function` of each item, or None where it fails."""
        return [None if isinstance(answer, str) else answer for answer in self._map(function, items)]

    def notes(self) -> Iterator[str]:
        """A sentence for each cause, the commonest first, with an example."""
        for cause, count in self.left_out.most_common():
            yield f"Left out as {_CAUSES[cause]}: {count:,}, such as {self._examples[cause].rstrip('.')}."

    def _leave_out(self, cause: str, example: object) -> None:
        self.left_out[cause] += 1
        self._examples.setdefault(cause, str(example))

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return list(self.progress(map_photos(function, items, self.workers), lambda: items))


def _files(entry: Entry) -> list[Path]:
    return [path for path in (entry.path, entry.live) if path]


def _with_digest[Answer](function: Callable[[Entry], Answer], entry: Entry) -> tuple[object, Answer]:
    answer = function(entry)
    return tuple(content_digest(path) or path for path in _files(entry)), answer
