"""What the routes share: workers, challenges, metrics and the review queue."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, cast

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse

from bonaface.errors import InputError
from bonaface.results import Outcome, Result
from bonaface.screening.screener import Screener
from bonaface.server.challenges import ChallengeBook
from bonaface.server.jobs import Job, Upload, Verb
from bonaface.server.metrics import Metrics
from bonaface.server.queue import ReviewQueue
from bonaface.server.schemas import Explanation
from bonaface.server.upload_memory import UploadMemory
from bonaface.server.uploads import Form
from bonaface.server.workers import Workers


@dataclass(frozen=True, slots=True)
class Service:
    screener: Screener
    workers: Workers
    queue: ReviewQueue | None = None
    has_token: bool = False
    memory: UploadMemory = field(default_factory=UploadMemory)
    challenges: ChallengeBook = field(default_factory=ChallengeBook)
    metrics: Metrics = field(default_factory=Metrics)

    @asynccontextmanager
    async def uploads(self, request: Request, form: Form) -> AsyncIterator[dict[str, Upload]]:
        with self.memory.holding(request.stream()) as body:
            yield await form.read(request.headers, body)

    def job(self, verb: Verb, uploads: dict[str, Upload], *, explain: bool) -> Job:
        return Job(verb, uploads, self.screener, explain, keep_review=self.queue is not None)

    async def answer(self, request: Request, job: Job) -> JSONResponse:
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
            body["case"] = await run_in_threadpool(self.queue.add, job.verb, body, job.uploads, explanation)
        if job.explain:
            body["explanation"] = Explanation.of(body, explanation).model_dump()
        return JSONResponse(body)


async def _service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


Shared = Annotated[Service, Depends(_service)]
