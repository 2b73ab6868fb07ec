"""Sending the webhooks, signed as the Standard Webhooks specification says, until they are acknowledged."""

import asyncio
import base64
import hmac
import logging
from collections.abc import Callable
from typing import Any

import httpx
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from bonaface.server.settings import Webhook
from bonaface.server.store.verifications import VerificationBook
from bonaface.web.guards import is_loopback

TIMEOUT_S = 10
FIRST_WAIT_S = 2.0
LONGEST_WAIT_S = 600

_AT_ONCE = 16
_log = logging.getLogger(__name__)


class Courier:
    """Any status but 2xx is a failure. A redirect is not followed: only the operator sets the address."""

    def __init__(self, webhook: Webhook, book: VerificationBook, clock: Callable[[], float]) -> None:
        self._webhook = webhook
        self._book = book
        self._clock = clock
        self.client = httpx.AsyncClient(timeout=None, trust_env=not is_loopback(httpx.URL(webhook.url).host))

    async def deliver(self) -> bool:
        """Send what is due, and say whether there may be more."""
        due = await run_in_threadpool(self._book.claim_webhooks, _AT_ONCE)
        for outcome in await asyncio.gather(*map(self._send, due), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        return len(due) == _AT_ONCE

    async def _send(self, message: Row[Any]) -> None:
        stamp = str(int(self._clock()))
        signature = hmac.digest(self._webhook.key, f"{message.id}.{stamp}.{message.body}".encode(), "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": stamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        post = self.client.stream("POST", self._webhook.url, content=message.body, headers=headers)
        try:
            async with asyncio.timeout(TIMEOUT_S), post as answer:
                fault = "" if answer.is_success else f"status {answer.status_code}"
        except (httpx.HTTPError, TimeoutError) as error:
            fault = type(error).__name__  # Its message may hold the address, and that a secret.
        if not fault:
            await run_in_threadpool(self._book.acknowledge_webhook, message.id)
            return
        wait_s = min(FIRST_WAIT_S * 2 ** min(message.attempts, 16), LONGEST_WAIT_S)
        _log.warning("A webhook was not acknowledged (%s). It is sent again in %g seconds.", fault, wait_s)
        await run_in_threadpool(self._book.postpone_webhook, message.id, wait_s)
