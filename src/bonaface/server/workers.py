"""The worker processes, and the short line of requests that wait for one."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

from starlette.exceptions import HTTPException

from bonaface.batch import Worker

Answer = TypeVar("Answer")
Body = AsyncGenerator[bytes, None]

MAX_WAIT_S = 60


class OverloadedError(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "The service is overloaded. Try again shortly.", {"Retry-After": "2"})


class Workers:
    """Bounds the requests that wait, how long they do, and the memory of their uploads.

    For use from the event loop. An upload takes no place in the line until it is complete, so slow
    senders cannot keep others out.
    """

    def __init__(
        self, count: int, prepare: Callable[[], object], *, backlog: int, max_held_bytes: int
    ) -> None:
        self.count = count
        self.jobs = 0
        self._max_jobs = count + backlog
        self._free_bytes = max_held_bytes
        self._threads = ThreadPoolExecutor(count)
        self._all = [Worker(prepare) for _ in range(count)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._all:
            self._idle.put(worker)

    def start(self) -> None:
        """Load the models now, so that a broken set-up stops the service before it listens."""
        list(self._threads.map(lambda worker: worker.call(int), self._all))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._all:
            worker.close()

    @contextmanager
    def admitted(self, body: Body) -> Iterator[Body]:
        """Refuse a request before its body is read, or count that body's memory until the block ends."""
        self._check_room()
        held = 0

        async def counted() -> Body:
            nonlocal held
            async for chunk in body:
                if len(chunk) > self._free_bytes:
                    raise OverloadedError
                self._free_bytes -= len(chunk)
                held += len(chunk)
                yield chunk

        try:
            yield counted()
        finally:
            self._free_bytes += held

    async def run(
        self, job: Callable[[], Answer], *, timeout_s: float, abandoned: Callable[[], Awaitable[bool]]
    ) -> Answer:
        """Run a job in a worker. It is dropped unstarted if it waits too long or its caller has left."""
        self._check_room()
        self.jobs += 1
        try:
            give_up_at = time.monotonic() + MAX_WAIT_S
            queued = self._threads.submit(self._call, job, timeout_s)
            answer = asyncio.wrap_future(queued)
            while not (await asyncio.wait([answer], timeout=0.5))[0]:
                if (time.monotonic() > give_up_at or await abandoned()) and queued.cancel():
                    raise OverloadedError
            return answer.result()
        finally:
            self.jobs -= 1

    def _check_room(self) -> None:
        if self.jobs >= self._max_jobs:
            raise OverloadedError

    def _call(self, job: Callable[[], Answer], timeout_s: float) -> Answer:
        worker = self._idle.get()
        try:
            return worker.call(job, timeout_s=timeout_s)
        finally:
            self._idle.put(worker)
