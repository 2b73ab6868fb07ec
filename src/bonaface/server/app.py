"""Putting the web app together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from bonaface import __version__
from bonaface.errors import BonafaceError
from bonaface.screening.screener import Screener
from bonaface.server import jobs, pages, review, verbs
from bonaface.server.metrics import Measured
from bonaface.server.queue import AlreadyDecidedError, QueueError, ReviewQueue, UnknownCaseError
from bonaface.server.schemas import Health
from bonaface.server.service import Service, Shared
from bonaface.server.upload_memory import UploadMemory
from bonaface.server.workers import Workers

PURGE_EVERY_S = 60

_DESCRIPTION = (
    "Checks for face morphs and presentation attacks. A higher score always means attack. "
    "If the service has an access token, send it as 'Authorization: Bearer TOKEN'."
)
_STATUSES = {UnknownCaseError: 404, AlreadyDecidedError: 409, QueueError: 507}
_log = logging.getLogger(__name__)
_operations = APIRouter()


@contextmanager
def open_service(
    screener: Screener,
    *,
    workers: int,
    backlog: int = 64,
    max_held_bytes: int = 2**30,
    queue: Path | None = None,
    retention_days: float | None = None,
    has_token: bool = False,
) -> Iterator[Service]:
    """Open the queue, if one is asked for, and start the workers."""
    with ExitStack() as stack:
        cases = ReviewQueue(queue, retention_days=retention_days) if queue else None
        if cases:
            stack.callback(cases.close)
        pool = Workers(workers, partial(jobs.prepare, screener), backlog=backlog)
        stack.enter_context(closing(pool)).start()
        yield Service(screener, pool, cases, has_token, UploadMemory(max_held_bytes))


def create_app(service: Service) -> FastAPI:
    """The app has no guards of its own: `listening.serve` adds them."""
    app = FastAPI(
        title="bonaface",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=_purging,
        docs_url=None,  # FastAPI's own pages load their scripts from another site.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in (verbs.router, review.router, _operations, pages.router):
        app.include_router(router)
    for kind in (BonafaceError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Measured, metrics=service.metrics)
    return app


@_operations.get("/health", summary="Say that the service is up")
async def health(service: Shared) -> Health:
    """The service listens only once its workers have loaded their models."""
    queue = service.queue is not None
    return Health(
        version=__version__, profile=service.screener.profile.name, workers=service.workers.count, queue=queue
    )


@_operations.get(
    "/metrics",
    summary="Give Prometheus metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(service: Shared) -> Response:
    """Requests, times, outcomes, scores and waiting work."""
    service.metrics.jobs.set(service.workers.jobs)
    if service.queue:
        service.metrics.open_cases.set(service.queue.page(decided=False, limit=0).total)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):  # FastAPI's own answer would repeat the input.
        causes = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:3])
        return JSONResponse({"detail": f"The request is not valid. {'; '.join(causes)}."}, 422)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": "The upload is cut off."}, 400)
    status = _STATUSES.get(type(error), 500)
    if status >= 500:
        _log.error("%s", error)
    return JSONResponse({"detail": str(error)}, status)


@asynccontextmanager
async def _purging(app: FastAPI) -> AsyncIterator[None]:
    """Delete old cases on time, also when no request comes."""

    async def purge_for_ever() -> None:
        while queue := app.state.service.queue:
            await asyncio.sleep(min(PURGE_EVERY_S, max(queue.retention_days * 86400, 1)))
            try:
                await run_in_threadpool(queue.purge)
            except QueueError as error:
                _log.error("Old cases were not deleted. %s", error)

    task = asyncio.create_task(purge_for_ever())
    yield
    task.cancel()
