"""One budget of memory for all uploads, which slow senders cannot keep to themselves."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bonaface.server.workers import OverloadedError

type Body = AsyncGenerator[bytes]


@dataclass(eq=False)
class _Holder:
    held: int = 0
    since: float = field(default_factory=time.monotonic)
    patience: asyncio.Timeout | None = None
    """Set while the upload waits for its sender. Ending it ends the upload."""


class UploadMemory:
    """When the budget runs out, the unfinished upload that has held the most for the longest gets a 503.

    For use from the event loop.
    """

    def __init__(self, max_bytes: int = 2**30) -> None:
        self._free = max_bytes
        self._holders: set[_Holder] = set()

    @contextmanager
    def holding(self, body: Body) -> Iterator[Body]:
        """Count a body's memory, from each chunk's arrival until the block ends."""
        holder = _Holder()
        self._holders.add(holder)
        try:
            yield self._counted(body, holder)
        finally:
            self._release(holder)

    async def _counted(self, body: Body, holder: _Holder) -> Body:
        while (chunk := await _next_chunk(body, holder)) is not None:
            while holder in self._holders and len(chunk) > self._free:
                self._evict_for(holder)
            if holder not in self._holders:
                raise OverloadedError
            self._free -= len(chunk)
            holder.held += len(chunk)
            yield chunk

    def _evict_for(self, needy: _Holder) -> None:
        now = time.monotonic()
        waiting = [each for each in self._holders if each.patience and each.held]
        slowest = max([*waiting, needy], key=lambda each: each.held * (now - each.since))
        self._release(slowest)
        if slowest.patience:
            slowest.patience.reschedule(0)

    def _release(self, holder: _Holder) -> None:
        self._holders.discard(holder)
        self._free += holder.held
        holder.held = 0


async def _next_chunk(body: Body, holder: _Holder) -> bytes | None:
    try:
        async with asyncio.timeout(None) as holder.patience:
            return await anext(body, None)
    except TimeoutError:
        raise OverloadedError from None
    finally:
        holder.patience = None
