"""The results that a batch's report shows. However long the batch, it keeps only the gravest."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from bonaface.batch import Input, Record
from bonaface.reports.measures import describe
from bonaface.reports.page import write_report

MAX_LISTED = 2000
MAX_SHOWN = 200

_GRAVITY = {"pass": 0, "retake": 1, "error": 2, "review": 3}

_Ranked = tuple[int, float, int, Record]


class Cases:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._listed: list[_Ranked] = []
        self._shown: list[_Ranked] = []

    def add(self, record: Record) -> None:
        self._counts[record["outcome"]] += 1
        case = record | {"number": self._counts.total()}
        score = (record.get("morph") or record.get("liveness") or {}).get("score") or 0.0
        rank = (_GRAVITY[record["outcome"]], score, -case["number"])
        _keep(self._listed, (*rank, case | {"pictures": None}), MAX_LISTED)
        if record["outcome"] != "error":
            _keep(self._shown, (*rank, case), MAX_SHOWN)

    def illustrate(self, check_again: Callable[[Iterable[Input]], Iterable[Record]]) -> None:
        """Make the pictures of results that were recalled from an earlier run: no run stores any."""
        bare = [case for *_, case in self._shown if "pictures" not in case]
        again = check_again(Input(case["path"], case.get("live")) for case in bare) if bare else ()
        for case, record in zip(bare, again, strict=True):
            case["pictures"] = record.get("pictures", {})

    def write(self, path: Path, template: str, *, title: str) -> None:
        listed, shown = ([case for *_, case in sorted(heap)[::-1]] for heap in (self._listed, self._shown))
        write_report(
            path, template, title=title, counts=self._counts, listed=listed, shown=shown, describe=describe
        )


def _keep(heap: list[_Ranked], case: _Ranked, limit: int) -> None:
    (heapq.heappush if len(heap) < limit else heapq.heappushpop)(heap, case)
