"""From a verb such as `check` to the records of a job."""

from collections.abc import Callable, Mapping

from bonaface.batch.inputs import Input
from bonaface.batch.output import Record
from bonaface.errors import InputError
from bonaface.results import CheckResult, Evidence, Outcome, Result


def record_of(
    verb: Callable[..., Result],
    illustrate: Callable[[Evidence | None], Mapping[str, str]] | None,
    item: Input,
) -> Record:
    if item.fault:
        raise InputError(item.fault)
    result = verb(item, explain=illustrate is not None)
    return result.to_dict() | ({"pictures": illustrate(result.evidence)} if illustrate else {})


def failure(item: Input, cause: str) -> CheckResult:
    return CheckResult(path=item.path, live=item.live, outcome=Outcome.ERROR, reasons=(cause,))


def failure_record(item: Input, cause: str) -> Record:
    return failure(item, cause).to_dict()


def finding_columns(name: str) -> list[str]:
    return [f"{name}_{part}" for part in ("score", "threshold", "decision", "model")]
