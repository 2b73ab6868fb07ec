"""The worker processes, and the short line of requests that wait for one."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException

from bonaface.batch.worker import TIMEOUT_S, WorkerPool

MAX_WAIT_S = 60


class OverloadedError(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "The service is overloaded. Try again shortly.", {"Retry-After": "2"})


class Workers(WorkerPool):
    """Bounds the requests that wait for a worker, and how long they do. For use from the event loop."""

    def __init__(self, count: int, prepare: Callable[[], object], *, backlog: int) -> None:
        super().__init__(count, prepare)
        self.count = count
        self.jobs = 0
        self._max_jobs = count + backlog

    def check_room(self) -> None:
        if self.jobs >= self._max_jobs:
            raise OverloadedError

    async def run[Answer](
        self,
        job: Callable[[], Answer],
        *,
        timeout_s: float = TIMEOUT_S,
        abandoned: Callable[[], Awaitable[bool]] | None = None,
    ) -> Answer:
        """Run a job in a worker. It is dropped unstarted if it waits too long or its caller has left."""
        self.check_room()
        self.jobs += 1
        try:
            give_up_at = time.monotonic() + MAX_WAIT_S
            queued = self.submit(lambda worker: worker.call(job, timeout_s=timeout_s))
            answer = asyncio.wrap_future(queued)
            while not (await asyncio.wait([answer], timeout=0.5))[0]:
                if (time.monotonic() > give_up_at or (abandoned and await abandoned())) and queued.cancel():
                    raise OverloadedError
            return answer.result()
        finally:
            self.jobs -= 1
