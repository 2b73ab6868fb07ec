"""A map over many inputs that streams, keeps their order and outlives its workers."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from bonaface.batch.pools import Preparation, Task, dask_pool, default_workers, local_pool
from bonaface.batch.worker import TIMEOUT_S
from bonaface.errors import BonafaceError, InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def ordered_map(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    *,
    on_failure: Callable[[Item, str], Answer],
    workers: int | None = None,
    cluster: str | None = None,
    timeout_s: float | Callable[[Item], float] = TIMEOUT_S,
    prepare: Preparation = None,
    known: Callable[[Item], Answer | None] = lambda _: None,
) -> Generator[Answer, None, None]:
    """Yield `function(item)` for each item, in order, from worker processes here or on a Dask `cluster`.

    An item that crashes its worker, hangs or raises gives `on_failure(item, cause)`. Only the errors of a
    broken set-up, such as `ModelError`, end the run. `known` supplies answers that need no work.
    `function` and `prepare` are as for `Worker`. By default there is one worker per core, four at most.
    """
    waiting: deque[tuple[list[tuple[Item, Answer | None]], Callable[[], list[Any]]]] = deque()

    def finish_all_but(count: int) -> Iterator[Answer]:
        while len(waiting) > count:
            group, wait = waiting.popleft()
            answers = iter(wait())
            for item, earlier in group:
                answer = next(answers) if earlier is None else earlier
                yield on_failure(item, str(answer)) if isinstance(answer, InputError) else answer

    limit = timeout_s if callable(timeout_s) else lambda _: timeout_s
    remaining = iter(items)
    with (
        dask_pool(cluster, prepare) if cluster else local_pool(workers or default_workers(), prepare) as pool
    ):
        while True:
            try:
                group = [(item, known(item)) for item in islice(remaining, pool.items_per_task)]
            except BonafaceError:  # A bad line in a manifest does not cost the results before it.
                yield from finish_all_but(0)
                raise
            if not group:
                break
            work = [(item, limit(item)) for item, earlier in group if earlier is None]
            waiting.append((group, pool.submit(Task(function, work)) if work else list))
            yield from finish_all_but(pool.tasks_ahead())
        yield from finish_all_but(0)
