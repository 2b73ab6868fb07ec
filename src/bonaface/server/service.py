"""What the routes share: the screener and its workers, the store, and the metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, cast

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse

from bonaface.errors import InputError
from bonaface.results import Outcome, Result
from bonaface.screening.screener import Screener
from bonaface.server.jobs import Job, Upload, Verb
from bonaface.server.metrics import Metrics
from bonaface.server.schemas import Explanation
from bonaface.server.settings import Settings
from bonaface.server.store.accounts import Accounts
from bonaface.server.store.challenges import ChallengeBook
from bonaface.server.store.database import Database
from bonaface.server.store.queue import ReviewQueue
from bonaface.server.store.verifications import VerificationBook
from bonaface.server.upload_memory import UploadMemory
from bonaface.server.uploads import Form, Sent
from bonaface.server.workers import Workers

_UPLOADS_IN_MEMORY = 10


class Service:
    """With a database that is only in memory, there is no review queue."""

    def __init__(self, screener: Screener, workers: Workers, database: Database, settings: Settings) -> None:
        self.screener = screener
        self.workers = workers
        self.database = database
        self.settings = settings
        self.queue = ReviewQueue(database) if database.durable else None
        self.accounts = Accounts(database)
        self.challenges = ChallengeBook(database)
        self.verifications = VerificationBook(database, self.queue, send_webhooks=bool(settings.webhook))
        self.metrics = Metrics()
        self._memory = UploadMemory(_UPLOADS_IN_MEMORY * settings.max_upload_bytes)

    @asynccontextmanager
    async def receiving(self, request: Request, form: Form) -> AsyncIterator[Sent]:
        """Read a form, whose memory counts until the block ends. It takes no place in the line meanwhile."""
        self.workers.check_room()
        with self._memory.holding(request.stream()) as body:
            yield await form.read(request.headers, body)

    def job(self, verb: Verb, uploads: dict[str, Upload], *, explain: bool) -> Job:
        return Job(verb, uploads, self.screener, explain, keep_review=self.queue is not None)

    async def answer(self, request: Request, job: Job, reference: str = "") -> JSONResponse:
        """Run a job, and store its case before the caller hears of it."""
        body: dict[str, Any]
        try:
            body, explanation = await self.workers.run(
                job, timeout_s=job.timeout_s, abandoned=request.is_disconnected
            )
        except InputError as error:  # The worker crashed or hung.
            body, explanation = Result(outcome=Outcome.ERROR, reasons=(str(error),)).to_dict(), {}
        self.metrics.count_result(job.verb, body)
        if body["outcome"] == Outcome.ERROR:
            return JSONResponse(body | {"detail": " ".join(body["reasons"])}, 422)
        if self.queue and body["outcome"] == Outcome.REVIEW:
            case = (job.verb, body, job.uploads, explanation, reference)
            body["case"] = await run_in_threadpool(self.queue.add, *case)
        if job.explain:
            body["explanation"] = Explanation.of(body, explanation).model_dump()
        return JSONResponse(body)


async def _service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


Shared = Annotated[Service, Depends(_service)]
