"""From a `Screener`'s results to the records and CSV columns of a job."""

from collections.abc import Callable, Mapping
from dataclasses import replace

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
    return screener.check(item.path, item.live, previous=item.previous, subject=item.subject, explain=explain)


def screen_capture(screener: Screener, item: Input, *, explain: bool = False) -> Result:
    if item.fault:
        raise InputError(item.fault)
    return replace(screener.liveness(item.path, explain=explain), subject=item.subject)


def record_of(
    verb: Callable[..., Result],
    illustrate: Callable[[Evidence | None], Mapping[str, str]] | None,
    item: Input,
) -> Record:
    """Run `verb` on one input. With `illustrate`, the record also holds its "pictures"."""
    result = verb(item, explain=illustrate is not None)
    return result.to_dict() | ({"pictures": illustrate(result.evidence)} if illustrate else {})


def input_of(record: Record) -> Input:
    """The input that a record was made from."""
    return Input(record["path"], record.get("live"), None, record.get("subject"), record.get("previous"))


def failure(item: Input, cause: str) -> Result:
    return Result(
        path=item.path,
        subject=item.subject,
        live=item.live,
        previous=item.previous,
        outcome=Outcome.ERROR,
        reasons=(cause,),
    )


def failure_record(item: Input, cause: str) -> Record:
    return failure(item, cause).to_dict()


def check_columns(*, with_register: bool = False) -> list[str]:
    return [
        *("path", "outcome", "reasons", *_finding_columns(findings_that_read("photo"))),
        *("quality_acceptable", "live", "match_similarity", "match_threshold", "match_same_person"),
        *_finding_columns(findings_that_read("pair", "capture")),
        *("notes", "subject", "previous", "previous_match_similarity", "previous_match_same_person"),
        *_finding_columns(findings_that_read("previous")),
        *([*_finding_columns(findings_that_read("register")), "candidates"] if with_register else []),
    ]


def liveness_columns() -> list[str]:
    return [
        *("path", "outcome", "reasons", *_finding_columns(findings_that_read("capture"))),
        *("quality_acceptable", *(f"cues_{cue}_{part}" for cue in _CUES for part in ("score", "decision"))),
        *("blinks", "notes", "subject"),
    ]


def _finding_columns(names: list[str]) -> list[str]:
    return [f"{name}_{part}" for name in names for part in ("score", "threshold", "decision", "model")]
