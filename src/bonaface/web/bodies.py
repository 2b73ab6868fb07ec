"""Limits on a request's body, applied while it streams."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

STALL_S = 30
LEAST_BYTES = 2**14
"""An upload is given up when it takes longer than `STALL_S` over this much, or over its rest."""
LINGER_S = 10
"""How long a refused upload may go on before it is cut off."""


class LimitedBody:
    def __init__(self, headers: Headers, receive: Receive, max_bytes: int) -> None:
        self._receive = receive
        self._max_bytes = max_bytes
        self._received = self._received_at_mark = 0
        self._waited_s = 0.0
        stated = int(headers.get("content-length", 0))
        self.stated_too_large = stated > max_bytes
        self.unfinished = stated > 0 or "transfer-encoding" in headers

    @property
    def too_large(self) -> str:
        return f"The request is larger than the limit of {self._max_bytes / 2**20:g} MB."

    async def receive(self) -> Message:
        started = time.monotonic()
        try:
            async with asyncio.timeout(STALL_S - self._waited_s if self.unfinished else None):
                message = await self._next()
        except TimeoutError:
            raise HTTPException(408, f"The upload stalled or trickled for {STALL_S} seconds.") from None
        self._received += len(message.get("body", b""))
        self._waited_s += time.monotonic() - started
        if self._received - self._received_at_mark >= LEAST_BYTES:
            self._received_at_mark, self._waited_s = self._received, 0.0
        if self._received > self._max_bytes:
            raise HTTPException(413, self.too_large)
        return message

    async def discard(self) -> None:
        """Most clients read no answer until they have sent all, and lose it if the connection is reset."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_S):
                while self.unfinished:
                    await self._next()

    async def _next(self) -> Message:
        message = await self._receive()
        self.unfinished = message.get("more_body", False)
        return message
