"""From a `Screener`'s results to the records and CSV columns of a job."""

from collections.abc import Callable, Mapping

from bonaface.batch.inputs import Input
from bonaface.batch.output import Record
from bonaface.detectors.findings import findings_that_read
from bonaface.errors import InputError
from bonaface.results import Evidence, Outcome, Result
from bonaface.screening.screener import Screener

_CUES = ("appearance", "unknown_attack", "motion", "life_signs")


def check_input(screener: Screener, item: Input, *, explain: bool = False) -> Result:
    if item.fault:
        raise InputError(item.fault)
    return screener.check(item.path, item.live, explain=explain)


def screen_capture(screener: Screener, item: Input, *, explain: bool = False) -> Result:
    if item.fault:
        raise InputError(item.fault)
    return screener.liveness(item.path, explain=explain)


def record_of(
    verb: Callable[..., Result],
    illustrate: Callable[[Evidence | None], Mapping[str, str]] | None,
    item: Input,
) -> Record:
    """Run `verb` on one input. With `illustrate`, the record also holds its "pictures"."""
    result = verb(item, explain=illustrate is not None)
    return result.to_dict() | ({"pictures": illustrate(result.evidence)} if illustrate else {})


def failure(item: Input, cause: str) -> Result:
    return Result(path=item.path, live=item.live, outcome=Outcome.ERROR, reasons=(cause,))


def failure_record(item: Input, cause: str) -> Record:
    return failure(item, cause).to_dict()


def check_columns() -> list[str]:
    return [
        *("path", "outcome", "reasons", *_finding_columns(findings_that_read("photo"))),
        *("quality_acceptable", "live", "match_similarity", "match_threshold", "match_same_person"),
        *_finding_columns(findings_that_read("pair", "capture")),
        "notes",
    ]


def liveness_columns() -> list[str]:
    return [
        *("path", "outcome", "reasons", *_finding_columns(findings_that_read("capture"))),
        *("quality_acceptable", *(f"cues_{cue}_{part}" for cue in _CUES for part in ("score", "decision"))),
        *("blinks", "notes"),
    ]


def _finding_columns(names: list[str]) -> list[str]:
    return [f"{name}_{part}" for name in names for part in ("score", "threshold", "decision", "model")]
