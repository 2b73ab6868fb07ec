"""The study in a browser. A trial is known there only by its position, and all pictures are equally long.

A browser's tabs share one cookie, so on a shared computer it holds several people's secrets, and each tab
names its own participant in every request.
"""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from bonaface.errors import TooLargeError, UsageError
from bonaface.study.folder import SCALE_POINTS, Side, Study, records_folder
from bonaface.study.pages import Pages
from bonaface.study.sessions import NotSavedError, Participant, Sessions
from bonaface.study.wording import WORDING_FILE, Question, Wording
from bonaface.web.assets import Assets

MAX_BODY_BYTES = 2**18

_RESUME_WITHIN_S = 7 * 86400
_MOST_SECRETS = 20
_assets = Assets(Path(__file__).with_name("static"))
_log = logging.getLogger(__name__)

type State = dict[str, Any]


class Enrolment(BaseModel):
    consent: Annotated[bool, Field(strict=True)]
    group: Annotated[str, Field(max_length=2000)] = ""


class Answer(BaseModel, strict=True):
    position: int
    response: Annotated[int, Field(ge=1, le=SCALE_POINTS)]
    response_time_ms: Annotated[int, Field(ge=0, le=2**40)]


class Closing(BaseModel):
    answers: list[Annotated[str, Field(max_length=2000)]]


def create_app(study: Study, folder: Path, *, practice: bool = False) -> FastAPI:
    """The app has no guards of its own: `listening.serve` adds them."""
    wording, length = _checked_wording(study, folder), _longest_picture(study, folder)
    sessions = Sessions(study, records_folder(folder, practice=practice), practice=practice)
    pages = Pages(study, wording, practice)
    cookie = f"{'practice' if practice else 'study'}-{study.id}"
    app = FastAPI(openapi_url=None)
    for kind in (RequestValidationError, NotSavedError, TooLargeError):
        app.add_exception_handler(kind, _refuse)

    def held(request: Request) -> dict[str, Participant]:
        """This browser's participants by their secrets, the latest first."""
        secrets = request.cookies.get(cookie, "").split(".")[:_MOST_SECRETS]
        return {secret: found for secret in secrets if (found := sessions.find(secret))}

    def hold(secrets: Iterable[str], request: Request, response: Response) -> None:
        value, secure = ".".join(list(secrets)[:_MOST_SECRETS]), request.url.scheme == "https"
        lifetime = _RESUME_WITHIN_S if value else 0
        response.set_cookie(cookie, value, lifetime, httponly=True, samesite="strict", secure=secure)

    def visitor(request: Request, code: str | None) -> Participant | None:
        return next((each for each in held(request).values() if code in (None, each.code)), None)

    def enrolled(request: Request, participant: str | None = None) -> Participant:
        if found := visitor(request, participant):
            return found
        raise HTTPException(403, "This session has ended.")

    Enrolled = Annotated[Participant, Depends(enrolled)]  # noqa: N806

    @app.get("/api/session")
    def resume(request: Request, participant: str | None = None) -> State:
        if found := visitor(request, participant):
            return pages.texts() | pages.state(found)
        if participant and sessions.has(participant):
            return pages.texts() | {"step": "stopped", "participant": participant}
        return pages.texts() | {"step": "consent"}

    @app.post("/api/session")
    def enrol(enrolment: Enrolment, request: Request, response: Response) -> State:
        """Each consent is a new participant, whoever else has used this browser."""
        if not enrolment.consent:
            raise HTTPException(422, "Taking part needs your consent.")
        question = wording.self_identification
        group = question.groups.get(enrolment.group, _checked(question.shown, enrolment.group))
        secret, participant = sessions.enrol(" ".join(group.split()))
        hold(
            [secret, *(each for each, other in held(request).items() if not other.finished)],
            request,
            response,
        )
        return pages.state(participant)

    @app.delete("/api/session")
    def leave(request: Request, response: Response, participant: str | None = None) -> State:
        leaving = visitor(request, participant)
        hold((secret for secret, each in held(request).items() if each is not leaving), request, response)
        return {"step": "stopped", "participant": leaving.code if leaving else participant}

    @app.get("/api/trials/{position}/{side}")
    def picture(position: int, side: Side, participant: Enrolled) -> Response:
        trial = pages.visible(participant).get(position)
        if trial is None or side not in study.sides:
            raise HTTPException(404, "This is not the current trial.")
        # A morph is smoother, so its file is smaller. Decoders ignore what follows a JPEG's end.
        content = trial.picture(folder, side).read_bytes().ljust(length, b"\0")
        return Response(content, media_type="image/jpeg")

    @app.post("/api/answers")
    def answer(answer: Answer, participant: Enrolled) -> State:
        """Sending an answer again does no harm. If another came first, `kept` says which."""
        kept = sessions.answer(participant, answer.position, answer.response, answer.response_time_ms)
        return pages.state(participant) | ({} if kept in (None, answer.response) else {"kept": kept})

    @app.post("/api/questionnaire")
    def finish(closing: Closing, participant: Enrolled) -> State:
        if len(closing.answers) != len(wording.questionnaire):
            raise HTTPException(422, "The questions have changed. Reload the page.")
        answers = zip(wording.questionnaire, closing.answers, strict=True)
        sessions.finish(
            participant, [(question.text, _checked(question, text)) for question, text in answers]
        )
        return pages.state(participant)

    @app.get("/")
    @app.get("/{name}")
    def file(name: str = "task.html") -> FileResponse:
        return _assets.response(name)

    return app


def _checked_wording(study: Study, folder: Path) -> Wording:
    wording = Wording.read(path := folder / WORDING_FILE)
    if fault := wording.self_identification.fault(study.face_groups):
        if wording.format_version > 1:
            raise UsageError(f"In {path}, {fault}.")
        # A study that is under way must go on. The same edit also mends its analysis afterwards.
        _log.warning("In %s, %s.", path, fault)
    return wording


def _longest_picture(study: Study, folder: Path) -> int:
    paths = [trial.picture(folder, side) for trial in study.trials for side in study.sides]
    if missing := [path for path in paths if not path.is_file()]:
        raise UsageError(f"The study's picture {missing[0]} is missing.")
    return max(path.stat().st_size for path in paths)


def _checked(question: Question, text: str) -> str:
    if text and question.options and text not in question.options:
        raise HTTPException(422, "That is not one of the options. Reload the page.")
    return " ".join(text.replace("\0", " ").split())


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return JSONResponse({"detail": f"The request is not valid. {fault['loc'][-1]}: {fault['msg']}."}, 422)
    _log.error("%s", error)
    if isinstance(error, TooLargeError):
        return JSONResponse({"detail": str(error)}, 409)
    return JSONResponse({"detail": "That was not saved. Try again, or tell the person who invited you."}, 507)
