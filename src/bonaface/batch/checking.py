"""Checking many photos."""

from __future__ import annotations  # Or `inspect.signature` would fail on the names imported for typing.

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from bonaface.batch.inputs import Location, find_inputs
from bonaface.batch.jobs import time_limit
from bonaface.batch.mapping import ordered_map
from bonaface.batch.screening import check_input, failure
from bonaface.errors import UsageError
from bonaface.results import Result
from bonaface.screening.screener import Screener

if TYPE_CHECKING:
    from bonaface.profiles import ProfileSource


def check_many(
    inputs: Location | Iterable[Location],
    live: Location | None = None,
    *,
    register: Location | None = None,
    profile: ProfileSource = None,
    detector: Location | None = None,
    ignore_columns: Collection[str] = (),
    explain: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[Result]:
    """Check files, folders and manifests in worker processes, and yield one result per photo, in order.

    A file that cannot be read, or that crashes or hangs its decoder, gives the outcome `error`. Files in
    folders that are not photos are logged as warnings. A manifest's column that names photos or videos, and
    is not read, raises `TableError` unless it is in `ignore_columns`. The other options are those of `check`.
    """
    skipped = partial(logging.getLogger("bonaface").warning, "Skipped, as it is not a photo: %r")
    names = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    return ordered_map(
        partial(check_input, Screener(profile, detector, register=register), explain=explain),
        find_inputs(
            map(_path, names),
            live=None if live is None else _path(live),
            ignore=ignore_columns,
            on_skip=skipped,
        ),
        on_failure=failure,
        workers=workers,
        cluster=cluster,
        timeout_s=time_limit,
        survive_bugs=True,
    )


def _path(name: object) -> Location:
    if not isinstance(name, str | os.PathLike):
        raise UsageError("check_many takes paths. For a photo in memory, call bonaface.check.")
    return name
