"""The results that a batch's report shows. However long the batch, it keeps only the gravest."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from bonaface.batch import Input, Record
from bonaface.batch.screening import input_of
from bonaface.detectors.findings import FINDINGS, findings_that_read, score_labels, score_of
from bonaface.reports.measures import in_words
from bonaface.reports.page import environment, write_report

MAX_LISTED = 2000
MAX_SHOWN = 200

_GRAVITY = {"pass": 0, "retake": 1, "error": 2, "review": 3}


class _Gravest:
    """Keeps the gravest cases. Of one outcome, the most frequent finding gives way first.

    The findings' scales differ, so a flood of morphs would otherwise push out every impostor.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._heaps: defaultdict[tuple[int, str], list[tuple[float, int, Record]]] = defaultdict(list)

    def add(self, case: Record) -> None:
        heaps, kind = self._heaps, (_GRAVITY[case["outcome"]], " ".join(accusers(case)))
        heapq.heappush(heaps[kind], (suspicion(case), -case["number"], case))
        if sum(map(len, heaps.values())) > self._limit:
            crowded = min(
                filter(heaps.get, heaps), key=lambda each: (each[0], -len(heaps[each]), heaps[each][0])
            )
            heapq.heappop(heaps[crowded])

    def ranked(self) -> list[Record]:
        entries = ((gravity, *entry) for (gravity, _), heap in self._heaps.items() for entry in heap)
        return [case for *_, case in sorted(entries, reverse=True)]


class Cases:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._listed, self._shown = _Gravest(MAX_LISTED), _Gravest(MAX_SHOWN)

    def add(self, record: Record) -> None:
        self._counts[record["outcome"]] += 1
        case = record | {"number": self._counts.total()}
        self._listed.add(case | {"pictures": None})
        if record["outcome"] != "error" or "quality" in record:
            self._shown.add(case)

    def illustrate(self, check_again: Callable[[Iterable[Input]], Iterable[Record]]) -> None:
        """Make the pictures of results that were recalled from an earlier run: no run stores any."""
        bare = [case for case in self._shown.ranked() if "pictures" not in case]
        again = check_again(map(input_of, bare)) if bare else ()
        for case, record in zip(bare, again, strict=True):
            case["pictures"] = record.get("pictures", {})

    def write(self, path: Path, *, title: str, profile: str) -> None:
        listed, shown = self._listed.ranked(), self._shown.ranked()
        columns = {
            name: label for name, label in score_labels().items() if any(name in case for case in listed)
        }
        models = sorted({model for case in listed for model in models_of(case)})
        values = {
            "counts": self._counts,
            "listed": listed,
            "shown": shown,
            "columns": columns,
            "models": models,
            "profile": profile,
        }
        write_report(path, "cases.html", title=title, **values)


def case_html(record: Record, pictures: Mapping[str, str]) -> str:
    """Draw one result for a page, whose script gives each `img[data-picture]` its picture."""
    template = environment().from_string(
        "{% from 'case.html' import case_view %}{{ case_view(case, pictures, inline=false, unfolded=true) }}"
    )
    return template.render(case=record, pictures=pictures)


def accusers(record: Mapping[str, Any]) -> list[str]:
    """The names of the findings and matches that call for an officer."""
    parts = {name: record.get(name) or {} for name in score_labels()}
    return [
        name
        for name, part in parts.items()
        if part.get("decision") == "attack" or part.get("same_person") is False
    ]


def models_of(record: Mapping[str, Any]) -> list[str]:
    """The versions of the models behind a result and its cues, in alphabetical order."""
    parts = [*record.values(), *(record.get("cues") or {}).values()]
    return sorted({part["model"] for part in parts if isinstance(part, Mapping) and "model" in part})


def suspicion(record: Mapping[str, Any]) -> float:
    """How far the most suspicious score is past its threshold: 0 at it, 1 at the end of its scale.

    A review for a reason without a score, as when the person changes during a video, lies halfway.
    """
    if record.get("outcome") == "review" and not accusers(record):
        return 0.5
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


environment().globals.update(
    accusers=accusers,
    capture_findings=findings_that_read("capture"),
    in_words=in_words,
    kinds=FINDINGS,
    models_of=models_of,
    score_labels=score_labels,
    score_of=score_of,
)
