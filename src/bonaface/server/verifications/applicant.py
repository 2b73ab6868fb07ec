"""All that an applicant's link opens: one page and its steps. No answer holds a score or an accusation."""

import re
from typing import Annotated, Literal
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel

from bonaface.presentation.prompts import Move
from bonaface.results import Decision, Outcome
from bonaface.server.jobs import Upload
from bonaface.server.pages import render
from bonaface.server.service import Service, Shared
from bonaface.server.store.verifications import UnknownVerificationError
from bonaface.server.uploads import Form
from bonaface.server.verification_records import TRIES, Picture, Verification
from bonaface.server.verifications.advice import Advice
from bonaface.server.verifications.flow import Flow
from bonaface.server.verifications.languages import language_for, translations
from bonaface.web.guards import content_policy

router = APIRouter(prefix="/verify/{link}", include_in_schema=False)

_DOCUMENT = Form({"photo": "A photo of the document."})
_STILL = Form({"still": "A picture from the camera."})
_ANY_STILL = Form({}, _STILL.required)
_FRAMES = Form({}, _STILL.required, series="frame")
_AFTERWARDS_S = 300
"""How long past its end a link still tells how its last try went."""


class Step(BaseModel):
    """What the page is to do next. A pass and a review are both `done`."""

    step: Literal["document", "camera", "prompt", "checking", "done", "unfinished", "expired"]
    tries_left: int
    advice: Advice | None = None
    try_number: int | None = None
    prompt: Move | None = None
    prompt_number: int | None = None
    prompts: int | None = None
    still_at_ms: int | None = None
    """The page is to send the frame of this time again, as a still."""


def _opened(link: str, service: Shared) -> Verification:
    it = service.verifications.by_link(link)
    if it.status != "open" and service.database.clock() >= it.expires_at + _AFTERWARDS_S:
        raise HTTPException(410, "The link has expired.")
    return it


Opened = Annotated[Verification, Depends(_opened)]


@router.get("")
def page(link: str, request: Request, service: Shared) -> Response:
    """Opening it changes nothing, so a mail scanner that follows the link does no harm."""
    settings, language = service.settings, language_for(request.headers.get("accept-language", ""))
    try:
        it: Verification | None = _opened(link, service)
        status = 410 if it and _has_expired(it, service) else 200
    except (UnknownVerificationError, HTTPException) as error:
        it, status = None, getattr(error, "status_code", 404)
    response = render(
        "verify",
        _=translations(language).gettext,
        language=language,
        root="../",
        is_open=status == 200,
        verification=it and it.id,
        return_url=it and settings.return_url and _with_query(settings.return_url, verification=it.id),
        frame_origins=settings.frame_origins,
    )
    response.status_code = status
    response.headers.update(content_policy(settings.frame_origins) | {"Vary": "Accept-Language"})
    return response


@router.post("/resume")
async def resume(it: Opened, service: Shared) -> Step:
    """A try cannot outlive its page: one that is running ends here, and is judged."""
    it = await Flow(service).settle(it, interrupt=True)
    return _step(it, _after_a_try(it))


@router.post("/document")
async def take_document(it: Opened, request: Request, service: Shared) -> Step:
    async with service.receiving(request, _DOCUMENT) as (uploads, _):
        flow = Flow(service)
        return _step(*await flow.take_document(await flow.settle(it), uploads["photo"]))


@router.post("/look")
async def look(it: Opened, request: Request, service: Shared, start: bool = False) -> Step:
    async with service.receiving(request, _STILL) as (uploads, _):
        flow = Flow(service)
        return _step(*await flow.look(await flow.settle(it), uploads["still"].content, start=start))


@router.post("/frames")
async def take_frames(
    it: Opened, request: Request, service: Shared, try_number: Annotated[int, Query()]
) -> Step:
    """Each file is named by its time: the milliseconds since the page got the try's first prompt."""
    async with service.receiving(request, _FRAMES) as (uploads, _):
        pictures = {(each := _picture(field, upload))[:2]: each for field, upload in uploads.items()}
        in_order = sorted(pictures.values(), key=lambda picture: picture.time_s)
        return _step(await Flow(service).follow(it, try_number, in_order))


@router.post("/officer")
async def ask_for_an_officer(it: Opened, request: Request, service: Shared) -> Step:
    async with service.receiving(request, _ANY_STILL) as (uploads, _):
        return _step(await Flow(service).refer(it, uploads["still"].content if uploads else None))


def _step(it: Verification, advice: Advice | None = None) -> Step:
    step = Step(step="camera" if it.photo_from else "document", tries_left=TRIES - len(it.judged))
    if it.status == "expired":
        step.step = "expired"
    elif it.status == "done":
        step.step = (
            "done" if it.result and it.result["outcome"] in (Outcome.PASS, Outcome.REVIEW) else "unfinished"
        )
    elif it.current is None:
        step.advice = advice
    elif it.current.ended:
        step.step = "checking"
    else:
        series = it.current.series
        step.step, step.try_number = "prompt", it.try_number
        step.still_at_ms = round(it.current.wanted_still_s * 1000) if it.current.wanted_still_s else None
        step.prompt_number, step.prompts = len(series.revealed_s), len(series.moves)
        step.prompt = series.moves[step.prompt_number - 1]
    return step


def _after_a_try(it: Verification) -> Advice | None:
    if not it.result:
        return None
    followed = it.result.get("cues", {}).get("challenge", {}).get("decision") == Decision.BONA_FIDE
    return "unclear" if followed else "missed"


def _has_expired(it: Verification, service: Service) -> bool:
    return it.status != "done" and not it.current and service.database.clock() >= it.expires_at


def _picture(field: str, upload: Upload) -> Picture:
    if not re.fullmatch(r"[0-9]{1,7}", upload.name):
        raise HTTPException(422, "A picture's name must be its time in milliseconds.")
    return Picture("still" if field == "still" else "frame", int(upload.name) / 1000, upload.content)


def _with_query(url: str, **added: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(added)]))).geturl()
