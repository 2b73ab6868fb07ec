"""Where tasks run: on worker processes of this machine, or of a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from bonaface.batch.release import release
from bonaface.batch.worker import InternalError, Worker, WorkerPool
from bonaface.errors import InputError, UsageError, require

_MOST_DEFAULT_WORKERS = 4
_CLUSTER_PATIENCE_S = 15
_MOST_ITEMS_PER_TASK = 128


@dataclass(frozen=True, slots=True)
class Task:
    """A few items, each with its time limit."""

    function: Callable[[Any], Any]
    items: list[tuple[Any, float]]

    def run(self, worker: Worker) -> list[Any]:
        """One answer per item; for one that failed, its `InputError` or `InternalError`."""
        return [self._try(worker, item, limit) for item, limit in self.items]

    def _try(self, worker: Worker, item: object, limit: float) -> object:
        try:
            return worker.call(self.function, item, timeout_s=limit)
        except (InputError, InternalError) as error:
            return error


class Pool(NamedTuple):
    submit: Callable[[Task], Callable[[], list[Any]]]
    """Start a task, and return a function that waits for its answers."""
    items_per_task: Callable[[int], int]
    """The size of the next task, given how many items have been sent."""
    tasks_ahead: Callable[[], int]


def default_workers() -> int:
    return min(os.process_cpu_count() or 1, _MOST_DEFAULT_WORKERS)


@contextmanager
def local_pool(size: int) -> Iterator[Pool]:
    with closing(WorkerPool(size)) as workers:
        yield Pool(lambda task: workers.submit(task.run).result, lambda _: 1, lambda: 16 * size)


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    """Tasks carry paths, not photos: every node must see the files where this machine does."""
    require("distributed", extra="cluster")
    import distributed
    from distributed.comm.core import CommClosedError

    try:
        client = distributed.Client(address, timeout=_CLUSTER_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
    run = partial(_run_on_node, folder=str(Path.cwd()), expected=release())

    @lru_cache(maxsize=1)
    def count_threads(_period: float) -> int:
        return max(sum(client.nthreads().values()), 1)

    def threads() -> int:
        return count_threads(time.monotonic() // 10)

    def items_per_task(sent: int) -> int:
        """Small tasks spread a short job over all nodes. Large ones spare Dask's own cost per task."""
        return min(1 + sent // (4 * threads()), _MOST_ITEMS_PER_TASK)

    def submit(task: Task) -> Callable[[], list[Any]]:
        return client.submit(run, task, key=f"bonaface-{os.urandom(12).hex()}").result

    with client:
        try:
            client.wait_for_workers(1, timeout=4 * _CLUSTER_PATIENCE_S)
            yield Pool(submit, items_per_task, lambda: 3 * threads())
        except (distributed.KilledWorker, CommClosedError, CancelledError, TimeoutError) as error:
            raise UsageError(f"The cluster at {address} cannot finish the job: {error}") from error


_node = threading.local()


def _run_on_node(task: Task, *, folder: str, expected: str) -> list[Any]:
    """Each of Dask's threads keeps a worker process, so a bad file never takes a Dask worker down."""
    if release() != expected:
        raise UsageError("A node of the cluster has another release of bonaface, or other models.")
    if getattr(_node, "folder", None) != folder:
        if hasattr(_node, "worker"):
            _node.worker.close()
        # Relative paths must never be looked up in whatever folder Dask was started in.
        _node.worker = Worker(folder=folder if Path(folder).is_dir() else os.sep)
        _node.folder = folder
    return task.run(_node.worker)
