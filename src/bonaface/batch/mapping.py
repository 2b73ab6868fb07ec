"""A map over many inputs that streams, keeps their order and outlives its workers."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any

from bonaface.batch.pools import Task, dask_pool, default_workers, local_pool
from bonaface.batch.worker import TIMEOUT_S, InternalError
from bonaface.errors import BonafaceError, InputError


def ordered_map[Item, Answer](
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    *,
    on_failure: Callable[[Item, str], Answer],
    workers: int | None = None,
    cluster: str | None = None,
    timeout_s: float | Callable[[Item], float] = TIMEOUT_S,
    survive_bugs: bool = False,
) -> Generator[Answer]:
    """Yield `function(item)` for each item, in order, from worker processes here or on a Dask `cluster`.

    An item that raises `InputError`, crashes its worker or hangs gives `on_failure(item, cause)`. The errors
    of a broken set-up, such as `ModelError`, end the run. So does an `InternalError`, unless `survive_bugs`
    sends it to `on_failure` too: that is for callers who show each cause, and never blame it on the item.
    `function` is as for `Worker`. By default there is one worker per core, four at most.
    """
    waiting: deque[tuple[list[Item], Callable[[], list[Any]]]] = deque()

    def finish_all_but(count: int) -> Iterator[Answer]:
        while len(waiting) > count:
            group, wait = waiting.popleft()
            for item, answer in zip(group, wait(), strict=True):
                if isinstance(answer, InternalError) and not survive_bugs:
                    raise answer
                failed = isinstance(answer, InputError | InternalError)
                yield on_failure(item, str(answer)) if failed else answer

    limit = timeout_s if callable(timeout_s) else lambda _: timeout_s
    remaining, sent = iter(items), 0
    with dask_pool(cluster) if cluster else local_pool(workers or default_workers()) as pool:
        fault = None
        while fault is None:
            group: list[Item] = []
            try:
                group.extend(islice(remaining, pool.items_per_task(sent)))
            except BonafaceError as error:  # A bad line in a manifest does not cost the results before it.
                fault = error
            if not group:
                break
            sent += len(group)
            waiting.append((group, pool.submit(Task(function, [(item, limit(item)) for item in group]))))
            yield from finish_all_but(pool.tasks_ahead())
        yield from finish_all_but(0)
        if fault:
            raise fault
