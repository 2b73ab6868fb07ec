"""Limits on a request's body, applied while it streams."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

STALL_S = 30
"""How long an upload may send nothing."""
LINGER_S = 10
"""How long a refused upload may go on before it is cut off."""


class LimitedBody:
    def __init__(self, headers: Headers, receive: Receive, max_bytes: int) -> None:
        self._receive = receive
        self._max_bytes = max_bytes
        self._received = 0
        stated = int(headers.get("content-length", 0))
        self.stated_too_large = stated > max_bytes
        self.unfinished = stated > 0 or "transfer-encoding" in headers

    @property
    def too_large(self) -> str:
        return f"The request is larger than the limit of {self._max_bytes / 2**20:g} MB."

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(STALL_S if self.unfinished else None):
                message = await self._next()
        except TimeoutError:
            raise HTTPException(408, f"The upload stalled for {STALL_S} seconds.") from None
        self._received += len(message.get("body", b""))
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
