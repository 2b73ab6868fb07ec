"""What the service does on time, also when no request comes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from fastapi import FastAPI
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool

from bonaface.errors import BonafaceError
from bonaface.server.service import Service
from bonaface.server.store.database import StoreError
from bonaface.server.store.verifications import UnknownVerificationError
from bonaface.server.verifications.flow import Flow
from bonaface.server.verifications.webhooks import Courier
from bonaface.server.workers import OverloadedError

PURGE_EVERY_S = 60.0
POLL_EVERY_S = 0.5

_log = logging.getLogger(__name__)


@asynccontextmanager
async def upkeep(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    chores = [_repeat(partial(_purge, service)), _repeat(partial(_settle, service)), _inspect(service)]
    tasks = [asyncio.create_task(chore) for chore in (*chores, _send_webhooks(service))]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def _repeat(chore: Callable[[], Awaitable[float]]) -> None:
    """Each time, the chore says how long to wait. No fault may end the repetition."""
    while True:
        wait_s = 2.0
        try:
            wait_s = await chore()
        except BonafaceError as error:
            _log.error("%s %s", error, getattr(error.__cause__, "orig", ""))
        except Exception:
            _log.exception("The service's upkeep failed, and will be tried again.")
        await asyncio.sleep(wait_s)


async def _purge(service: Service) -> float:
    await run_in_threadpool(service.accounts.purge)
    if service.queue:
        await run_in_threadpool(service.queue.purge)
    await run_in_threadpool(service.verifications.purge)
    if not service.queue:
        return PURGE_EVERY_S
    return min(PURGE_EVERY_S, max(await run_in_threadpool(service.queue.retention_days) * 86400, 1))


async def _inspect(service: Service) -> None:
    with suppress(StoreError):  # `/health` meets the same fault.
        async for _ in iterate_in_threadpool(service.queue.inspect() if service.queue else []):
            await asyncio.sleep(0.02)


async def _settle(service: Service) -> float:
    """Judge a try whose applicant has left, or end a link that has run out."""
    book = service.verifications
    overdue = await run_in_threadpool(book.claim_overdue, 1)
    for each in overdue:
        # Its claim runs out if the workers are busy, and it is then taken up again.
        with suppress(OverloadedError, UnknownVerificationError):
            await Flow(service).settle(await run_in_threadpool(book.get, each))
    return 0 if overdue else POLL_EVERY_S


async def _send_webhooks(service: Service) -> None:
    if not service.settings.webhook:
        return
    courier = Courier(service.settings.webhook, service.verifications, service.database.clock)

    async def deliver() -> float:
        return 0 if await courier.deliver() else POLL_EVERY_S

    async with courier.client:
        await _repeat(deliver)
