"""A job: one record per input, in order, with an optional result file that makes it resumable."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from bonaface.batch.inputs import Location
from bonaface.batch.mapping import ordered_map
from bonaface.batch.output import Output, Record, open_output
from bonaface.batch.worker import TIMEOUT_S

VIDEO_TIMEOUT_S = 300.0


class HasFiles(Protocol):
    """An `Input`, or a manifest's `Entry`."""

    @property
    def path(self) -> Location: ...

    @property
    def live(self) -> Location | None: ...


Item = TypeVar("Item", bound=HasFiles)


def run_job(
    function: Callable[[Item], Record],
    items: Iterable[Item],
    *,
    on_failure: Callable[[Item, str], Record],
    output: Output | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    timeout_s: float | None = None,
) -> Iterator[Record]:
    """As `ordered_map`, but each record is also written to `output`, and recalled from an earlier run."""
    run = partial(
        ordered_map,
        function,
        items,
        on_failure=on_failure,
        workers=workers,
        cluster=cluster,
        timeout_s=timeout_s or time_limit,
        prepare=fetch_face_models,
    )
    if output is None:
        yield from run()
        return
    keys: deque[str] = deque()
    with open_output(output) as file:

        def recall(item: Item) -> Record | None:
            keys.append(_key(item))
            return file.recall(keys[-1])

        with closing(run(known=recall)) as records:
            for record in records:
                file.add(keys.popleft(), record)
                yield record
        file.finish()


def time_limit(item: HasFiles) -> float:
    """A live capture may be a clip."""
    return VIDEO_TIMEOUT_S if item.live else TIMEOUT_S


def fetch_face_models() -> None:
    """A first download must not count against a photo's time limit. One archive holds them all."""
    from bonaface.models.catalogue import NEAR_FACES
    from bonaface.models.store import read_weights

    read_weights(NEAR_FACES)


def _key(item: HasFiles) -> str:
    """It changes whenever the item or one of its files does."""
    stamps = [_stamp(path) for path in (item.path, item.live) if path]
    identity = ascii((item, str(Path(item.path).absolute()), stamps))
    return hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()


def _stamp(location: Location) -> list[tuple[str, int, int]]:
    """A folder here is one input: the frames of a clip."""
    path = Path(location)
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    except (OSError, ValueError):
        return []
