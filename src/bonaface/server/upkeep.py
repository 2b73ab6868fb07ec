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

PURGE_EVERY_S = 60.0

_log = logging.getLogger(__name__)


@asynccontextmanager
async def upkeep(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    tasks = [
        asyncio.create_task(_repeat(partial(_purge, service))),
        asyncio.create_task(_inspect(service)),
    ]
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
    if not service.queue:
        return PURGE_EVERY_S
    await run_in_threadpool(service.queue.purge)
    return min(PURGE_EVERY_S, max(await run_in_threadpool(service.queue.retention_days) * 86400, 1))


async def _inspect(service: Service) -> None:
    with suppress(StoreError):  # `/health` meets the same fault.
        async for _ in iterate_in_threadpool(service.queue.inspect() if service.queue else []):
            await asyncio.sleep(0.02)
