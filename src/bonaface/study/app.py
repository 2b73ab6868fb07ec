"""The study in a browser. A trial is known there only by its position, and all pictures are equally long."""

import logging
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from bonaface.errors import TooLargeError, UsageError
from bonaface.study.folder import SCALE_POINTS, SIDES, WORDING_FILE, Question, Side, Study, Trial, Wording
from bonaface.study.sessions import NotSavedError, Participant, Sessions
from bonaface.web.assets import Assets

MAX_BODY_BYTES = 2**18

_RESUME_WITHIN_S = 7 * 86400
_assets = Assets(Path(__file__).with_name("static"))
_log = logging.getLogger(__name__)

State = dict[str, Any]


class Enrolment(BaseModel):
    consent: Annotated[bool, Field(strict=True)]
    group: Annotated[str, Field(max_length=200)] = ""


class Answer(BaseModel, strict=True):
    position: int
    response: Annotated[int, Field(ge=1, le=SCALE_POINTS)]
    response_time_ms: Annotated[int, Field(ge=0, le=2**40)]


class Closing(BaseModel):
    answers: list[Annotated[str, Field(max_length=2000)]]


def records_folder(folder: Path, *, practice: bool) -> Path:
    """Answers given with feedback are kept apart from the study's own."""
    return folder / "practice" if practice else folder


def create_app(study: Study, folder: Path, *, practice: bool = False) -> FastAPI:
    """The app has no guards of its own: `listening.serve` adds them."""
    wording, length = Wording.read(folder / WORDING_FILE), _longest_picture(study, folder)
    sessions = Sessions(study, records_folder(folder, practice=practice))
    cookie = f"{'practice' if practice else 'study'}-{study.id}"
    app = FastAPI(openapi_url=None)
    for kind in (RequestValidationError, NotSavedError, TooLargeError):
        app.add_exception_handler(kind, _refuse)

    def visitor(request: Request) -> Participant | None:
        return sessions.find(request.cookies.get(cookie, ""))

    def enrolled(request: Request) -> Participant:
        participant = visitor(request)
        # A tab left open names its own participant, while the cookie may be the next person's.
        if participant and request.query_params.get("participant", participant.code) == participant.code:
            return participant
        raise HTTPException(403, "This session has ended. Reload the page.")

    Enrolled = Annotated[Participant, Depends(enrolled)]  # noqa: N806

    def state(participant: Participant | None) -> State:
        if participant is None:
            return {"step": "consent"}
        position = next(iter(sessions.coming(participant)), None)
        step = "trial" if position else "end" if participant.finished else "questionnaire"
        return {"step": step, "participant": participant.code, "position": position}

    @app.get("/api/session")
    def resume(request: Request) -> State:
        return state(visitor(request)) | {
            "wording": wording,
            "trials": len(study.trials),
            "practice": practice,
        }

    @app.post("/api/session")
    def enrol(enrolment: Enrolment, request: Request, response: Response) -> State:
        if not enrolment.consent:
            raise HTTPException(422, "Taking part needs your consent.")
        if participant := visitor(request):
            return state(participant)
        secret = sessions.enrol(_checked(wording.self_identification, enrolment.group))
        secure = request.url.scheme == "https"
        response.set_cookie(cookie, secret, _RESUME_WITHIN_S, httponly=True, samesite="strict", secure=secure)
        return state(sessions.find(secret))

    @app.delete("/api/session")
    def leave(response: Response) -> State:
        response.delete_cookie(cookie)
        return state(None)

    @app.get("/api/trials/{position}/{side}")
    def picture(position: int, side: Side, participant: Enrolled) -> Response:
        coming = sessions.coming(participant)
        if position not in list(coming)[:2]:  # The page loads one trial ahead.
            raise HTTPException(404, "This is not the current trial.")
        # A morph is smoother, so its file is smaller. Decoders ignore what follows a JPEG's end.
        content = coming[position].picture(folder, side).read_bytes().ljust(length, b"\0")
        return Response(content, media_type="image/jpeg")

    @app.post("/api/answers")
    def answer(answer: Answer, participant: Enrolled) -> State:
        trial = sessions.answer(participant, answer.position, answer.response, answer.response_time_ms)
        return state(participant) | (
            {"feedback": _feedback(trial, answer.response)} if practice and trial else {}
        )

    @app.post("/api/questionnaire")
    def finish(closing: Closing, participant: Enrolled) -> State:
        if len(closing.answers) != len(wording.questionnaire):
            raise HTTPException(422, "The questions have changed. Reload the page.")
        answers = zip(wording.questionnaire, closing.answers, strict=True)
        sessions.finish(
            participant, [(question.text, _checked(question, text)) for question, text in answers]
        )
        return state(participant)

    @app.get("/")
    @app.get("/{name}")
    def file(name: str = "task.html") -> FileResponse:
        return _assets.response(name)

    return app


def _longest_picture(study: Study, folder: Path) -> int:
    paths = [trial.picture(folder, side) for trial in study.trials for side in SIDES]
    if missing := [path for path in paths if not path.is_file()]:
        raise UsageError(f"The study's picture {missing[0]} is missing.")
    return max(path.stat().st_size for path in paths)


def _checked(question: Question, text: str) -> str:
    if text and question.options and text not in question.options:
        raise HTTPException(422, "That is not one of the options. Reload the page.")
    return " ".join(text.replace("\0", " ").split())


def _feedback(trial: Trial, response: int) -> dict[str, str]:
    middle = (SCALE_POINTS + 1) // 2
    verdict = (
        "Undecided"
        if response == middle
        else "Right"
        if (response < middle) == trial.same_identity
        else "Wrong"
    )
    truth = {
        ("baseline", True): "Both photos show the same person.",
        ("baseline", False): "The photos show different people.",
        ("morph", True): "It is the same person: the cropped face blends two other photos of them.",
        ("morph", False): "It is not the same person: the cropped face is a morph of them and someone else.",
    }
    return {"verdict": verdict, "truth": truth[trial.image_type, trial.same_identity]}


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return JSONResponse({"detail": f"The request is not valid. {fault['loc'][-1]}: {fault['msg']}."}, 422)
    _log.error("%s", error)
    if isinstance(error, TooLargeError):
        return JSONResponse({"detail": str(error)}, 409)
    return JSONResponse({"detail": "That was not saved. Try again, or tell the person who invited you."}, 507)
