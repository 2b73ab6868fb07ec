"""Checking many photos."""

import logging
import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from bonaface.batch.inputs import Input, Location, find_inputs
from bonaface.batch.jobs import fetch_face_models, time_limit
from bonaface.batch.mapping import ordered_map
from bonaface.batch.screening import failure, finding_columns
from bonaface.errors import InputError, UsageError
from bonaface.results import CheckResult

if TYPE_CHECKING:
    from bonaface.profiles import ProfileSource

COLUMNS = (
    *("path", "outcome", "reasons", *finding_columns("morph"), "quality_acceptable", "live"),
    *("match_similarity", "match_threshold", "match_same_person"),
    *finding_columns("differential"),
    *finding_columns("liveness"),
)


def check_many(
    inputs: Location | Iterable[Location],
    live: Location | None = None,
    *,
    profile: "ProfileSource" = None,
    detector: Location | None = None,
    explain: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[CheckResult]:
    """Check files, folders and manifests in worker processes, and yield one result per photo, in order.

    A file that cannot be read, or that crashes or hangs its decoder, gives the outcome `error`. Files in
    folders that are not photos are logged as warnings. The other options are those of `check`.
    """
    skipped = partial(logging.getLogger("bonaface").warning, "Skipped, as it is not a photo: %s")
    names = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    return ordered_map(
        partial(check_input, profile=profile, detector=detector, explain=explain),
        find_inputs(map(_path, names), live=None if live is None else _path(live), on_skip=skipped),
        on_failure=failure,
        workers=workers,
        cluster=cluster,
        timeout_s=time_limit,
        prepare=fetch_face_models,
    )


def _path(name: object) -> Location:
    if not isinstance(name, str | os.PathLike):
        raise UsageError("check_many takes paths. For a photo in memory, call bonaface.check.")
    return name


def check_input(
    item: Input, *, profile: "ProfileSource", detector: Location | None, explain: bool = False
) -> CheckResult:
    from bonaface.screening.document import check

    if item.fault:
        raise InputError(item.fault)
    return check(item.path, item.live, profile=profile, detector=detector, explain=explain)
