"""The results that a batch's report shows. However long the batch, it keeps only the gravest."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from bonaface.batch import Input, Record
from bonaface.batch.screening import input_of
from bonaface.detectors.findings import FINDINGS, score_labels, score_of
from bonaface.reports.measures import in_words
from bonaface.reports.page import environment, write_report

MAX_LISTED = 2000
MAX_SHOWN = 200

_GRAVITY = {"pass": 0, "retake": 1, "error": 2, "review": 3}

environment().globals.update(in_words=in_words, kinds=FINDINGS, score_labels=score_labels, score_of=score_of)

_Ranked = tuple[int, float, int, Record]


class Cases:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._listed: list[_Ranked] = []
        self._shown: list[_Ranked] = []

    def add(self, record: Record) -> None:
        self._counts[record["outcome"]] += 1
        case = record | {"number": self._counts.total()}
        rank = (_GRAVITY[record["outcome"]], suspicion(record), -case["number"])
        _keep(self._listed, (*rank, case | {"pictures": None}), MAX_LISTED)
        if record["outcome"] != "error" or "quality" in record:
            _keep(self._shown, (*rank, case), MAX_SHOWN)

    def illustrate(self, check_again: Callable[[Iterable[Input]], Iterable[Record]]) -> None:
        """Make the pictures of results that were recalled from an earlier run: no run stores any."""
        bare = [case for *_, case in self._shown if "pictures" not in case]
        again = check_again(map(input_of, bare)) if bare else ()
        for case, record in zip(bare, again, strict=True):
            case["pictures"] = record.get("pictures", {})

    def write(self, path: Path, *, title: str) -> None:
        listed, shown = ([case for *_, case in sorted(heap)[::-1]] for heap in (self._listed, self._shown))
        columns = {
            name: label for name, label in score_labels().items() if any(name in case for case in listed)
        }
        models = dict.fromkeys(case[name]["model"] for case in listed for name in columns if name in case)
        values = {
            "counts": self._counts,
            "listed": listed,
            "shown": shown,
            "columns": columns,
            "models": models,
        }
        write_report(path, "cases.html", title=title, **values)


def case_html(record: Record, pictures: Mapping[str, str]) -> str:
    """Draw one result for a page, whose script gives each `img[data-picture]` its picture."""
    template = environment().from_string(
        "{% from 'case.html' import case_view %}{{ case_view(case, pictures, inline=false, unfolded=true) }}"
    )
    return template.render(case=record, pictures=pictures)


def suspicion(record: Record) -> float:
    """How far the most suspicious score is past its threshold: 0 at it, 1 at the end of its scale."""
    margins = []
    for name in score_labels():
        if (score := score_of(record.get(name))) is not None:
            threshold = record[name]["threshold"]
            if name.endswith("match"):  # A low similarity is the suspicious one.
                score, threshold = 1 - max(score, 0), 1 - threshold
            margins.append(
                (score - threshold) / max(1 - threshold if score >= threshold else threshold, 1e-9)
            )
    return float(max(margins, default=-1.0))


def _keep(heap: list[_Ranked], case: _Ranked, limit: int) -> None:
    (heapq.heappush if len(heap) < limit else heapq.heappushpop)(heap, case)
