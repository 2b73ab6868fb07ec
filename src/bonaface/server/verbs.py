"""The routes of the three verbs, and of the challenge."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from bonaface.server import schemas
from bonaface.server.jobs import Verb
from bonaface.server.service import Service, Shared
from bonaface.server.uploads import REFERENCE, SUBJECT, Form
from bonaface.server.workers import OverloadedError

router = APIRouter(prefix="/v1")


class Options(BaseModel, extra="forbid"):
    """Any other is refused: a caller must not believe that `profile` or `live` in the address was heeded."""

    explain: bool = Field(False, description="Add `explanation`, with the faces and the heat map.")


Chosen = Annotated[Options, Query()]

_CHECK = Form(
    {"photo": "The document photo."},
    {"live": "A photo or video of the applicant.", "previous": "The holder's earlier photo, for a renewal."},
    REFERENCE | SUBJECT,
)
_COMPARE = Form({"photo": "A photo.", "live": "Another photo."}, texts=REFERENCE)
_LIVENESS = Form({"live": "A photo or video."}, texts=REFERENCE)
_CHALLENGE = Form({"live": "The recording, not mirrored."}, texts=REFERENCE)


def _described(form: Form, answer: type[schemas.Answer], *more_refusals: int) -> dict[str, Any]:
    return {
        "openapi_extra": form.openapi,
        "response_model": answer,
        "response_description": "A result, also when it is an attack.",
        "responses": schemas.refusals(400, *more_refusals, 413, 415, 422, 503),
    }


@router.post("/check", summary="Check a document photo", **_described(_CHECK, schemas.CheckAnswer))
async def check(request: Request, service: Shared, options: Chosen) -> Response:
    """Looks for morphing. With a live capture, also matches the two faces and judges liveness."""
    return await _run("check", _CHECK, request, service, options)


@router.post("/compare", summary="Compare two faces", **_described(_COMPARE, schemas.CompareAnswer))
async def compare(request: Request, service: Shared, options: Chosen) -> Response:
    """Says whether two photos show the same person. It does not look for attacks."""
    return await _run("compare", _COMPARE, request, service, options)


@router.post("/liveness", summary="Judge a capture", **_described(_LIVENESS, schemas.LivenessAnswer))
async def liveness(request: Request, service: Shared, options: Chosen) -> Response:
    """Looks for a print, a screen or a mask. Only a challenge can show that somebody was present."""
    return await _run("liveness", _LIVENESS, request, service, options)


@router.post("/challenges", summary="Issue a challenge", status_code=201, responses=schemas.refusals(503))
def issue_challenge(service: Shared) -> schemas.IssuedChallenge:
    """Start recording at once, show each prompt at its time, and send the video as the answer."""
    issued = service.challenges.issue()
    return schemas.IssuedChallenge(
        id=issued.id,
        prompts=[schemas.Prompt(text=each.text, **each.model_dump()) for each in issued.challenge.prompts],
        duration_s=issued.challenge.duration_s,
        expires_in_s=issued.lifetime_s,
    )


@router.post(
    "/challenges/{id}", summary="Answer a challenge", **_described(_CHALLENGE, schemas.LivenessAnswer, 404)
)
async def answer_challenge(id: str, request: Request, service: Shared, options: Chosen) -> Response:
    """A challenge takes one answer. The result is that of liveness, with the further cue `challenge`."""
    async with service.receiving(request, _CHALLENGE) as (uploads, texts):
        issued, too_early = await run_in_threadpool(service.challenges.take, id)
        job = service.job("liveness", uploads, explain=options.explain)
        job = replace(job, challenge=issued.challenge, too_early=too_early)
        try:
            return await service.answer(request, job, **texts)
        except OverloadedError:
            await run_in_threadpool(service.challenges.put_back, issued)
            raise


async def _run(verb: Verb, form: Form, request: Request, service: Service, options: Options) -> Response:
    async with service.receiving(request, form) as (uploads, texts):
        job = replace(service.job(verb, uploads, explain=options.explain), subject=texts.pop("subject", None))
        return await service.answer(request, job, **texts)
