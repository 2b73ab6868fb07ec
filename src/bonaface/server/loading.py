"""Putting the flagged rows of a batch into the review queue, as if each had been sent to the service."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bonaface.batch import Input, Record, ordered_map
from bonaface.batch.inputs import files_of
from bonaface.batch.jobs import time_limit
from bonaface.batch.screening import check_input
from bonaface.errors import InputError
from bonaface.files import content_digest
from bonaface.results import Outcome
from bonaface.screening.screener import Screener
from bonaface.server.jobs import Upload, explanation_of
from bonaface.server.store.queue import ReviewQueue
from bonaface.server.uploads import LONGEST_TEXT

_MOST_BYTES = 100 * 2**20  # The service's own default for a request.


class _Made(NamedTuple):
    result: Record
    uploads: dict[str, Upload]
    explanation: dict[str, Any]


def load(
    queue: ReviewQueue,
    screener: Screener,
    flagged: Iterable[Input],
    *,
    workers: int | None = None,
    on_fault: Callable[[str], None],
) -> int:
    """Make a case of each input that never had one, and return how many. Its reference is its subject.

    Results hold no pictures, so each is checked once more. `on_fault` hears of any that cannot be.
    """
    new = {case: item for item in flagged if not queue.knows(case := _case_id(item))}
    made = ordered_map(
        partial(_make, screener),
        new.values(),
        on_failure=lambda item, cause: on_fault(f"Not put in the queue: {item.path}: {cause}"),
        workers=workers,
        timeout_s=time_limit,
        survive_bugs=True,
    )
    added = 0
    for (case, item), parts in zip(new.items(), made, strict=True):
        if parts:
            queue.add("check", *parts, (item.subject or "")[:LONGEST_TEXT], case=case)
            added += 1
    return added


def _case_id(item: Input) -> str:
    files = [name and (os.path.realpath(name), content_digest(Path(name))) for name in files_of(item)]
    return hashlib.sha256(ascii((item.subject, files)).encode()).hexdigest()[:16]


def _make(screener: Screener, item: Input) -> _Made | None:
    """Run in a worker. A folder of frames or a huge file stays out of the case, but for the face in it."""
    result = check_input(screener, item, explain=True)
    if result.outcome is not Outcome.REVIEW:
        raise InputError(f"It has changed since, and its outcome is now '{result.outcome}'.")
    files = {"photo": item.path, "live": item.live, "previous": item.previous}
    uploads = {
        field: Upload(os.fsencode(path.name).decode(errors="replace"), path.read_bytes())
        for field, name in files.items()
        if name and (path := Path(name)).is_file() and path.stat().st_size <= _MOST_BYTES
    }
    return _Made(result.to_dict(), uploads, explanation_of(result, uploads))
