"""A job: one record per input, in order, with an optional result file that makes it resumable."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from bonaface.batch.inputs import HasFiles, files_of
from bonaface.batch.journal import FINGERPRINT_BYTES
from bonaface.batch.mapping import ordered_map
from bonaface.batch.output import Output, Record, Stored, stored
from bonaface.batch.result_file import open_output
from bonaface.batch.worker import TIMEOUT_S
from bonaface.files import content_digest

VIDEO_TIMEOUT_S = 300.0


def run_job[Item: HasFiles](
    function: Callable[[Item], Record],
    items: Iterable[Item],
    *,
    on_failure: Callable[[Item, str], Record],
    output: Output | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    timeout_s: float | None = None,
) -> Iterator[Record]:
    """Yield a record per item, as `ordered_map` does with `survive_bugs`.

    Each is also written to `output`. An item whose files hold the same bytes as in an earlier run with that
    output is not worked on again.
    """

    def limit(item: Item) -> float:
        return timeout_s or time_limit(item)

    run = partial(ordered_map, workers=workers, cluster=cluster, survive_bugs=True)
    if output is None:
        yield from run(function, items, on_failure=on_failure, timeout_s=limit)
        return
    keys: deque[str] = deque()
    with open_output(output) as file:
        folder = Path.cwd()

        def with_fingerprint(item: Item) -> tuple[Item, bytes | None]:
            keys.append(_key(item, str(folder)))
            return item, file.fingerprint(keys[-1])

        answers = run(
            partial(_unless_unchanged, function, file.salt, output.csv_columns),
            map(with_fingerprint, items),
            on_failure=lambda request, cause: (on_failure(request[0], cause), b"", None),
            timeout_s=lambda request: limit(request[0]),
        )
        with closing(answers):
            for record, fingerprint, ready in answers:
                if record is None:
                    yield file.recall(keys.popleft())
                else:
                    file.add(keys.popleft(), record, fingerprint, ready)
                    yield record
        file.finish()


def time_limit(item: HasFiles) -> float:
    """The seconds that an input may take: more if it has a live capture, which may be a video."""
    return VIDEO_TIMEOUT_S if item.live else TIMEOUT_S


def _key(item: HasFiles, folder: str) -> str:
    """Name an input by where its files are, however that was typed, and an `Entry` by its cells too."""
    places = [name and os.path.normpath(os.path.join(folder, name)) for name in files_of(item)]  # noqa: PTH118
    return "\0".join([*places, *getattr(item, "cells", {}).values()]).rstrip("\0")


def _unless_unchanged[Item: HasFiles](
    function: Callable[[Item], Record],
    salt: str,
    csv_columns: tuple[str, ...] | None,
    request: tuple[Item, bytes | None],
) -> tuple[Record | None, bytes, Stored | None]:
    """Run in a worker: return no record if the item still has its earlier fingerprint, or else a new one."""
    item, earlier = request
    fingerprint, _ = before = _fingerprint(item, salt)
    if fingerprint and fingerprint == earlier:
        return None, fingerprint, None
    record = function(item)
    # A file that changed meanwhile may have been judged on either content.
    return record, fingerprint if _fingerprint(item, salt) == before else b"", stored(record, csv_columns)


def _fingerprint(item: HasFiles, salt: str) -> tuple[bytes, list[int]]:
    """A digest of the item and its files' bytes, and when each last changed. Empty if one is unreadable."""
    paths = list(map(Path, filter(None, files_of(item))))
    with suppress(OSError, ValueError):
        changed_at = [path.stat().st_ctime_ns for path in paths]
        if all(digests := list(map(content_digest, paths))):
            return hashlib.sha256(ascii((salt, item, digests)).encode()).digest()[
                :FINGERPRINT_BYTES
            ], changed_at
    return b"", []
