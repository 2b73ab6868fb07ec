"""The shapes of the API's answers, for the OpenAPI description."""

from typing import Any

from pydantic import BaseModel, Field

from bonaface.results import Blink, Finding, Match, Outcome, Quality


class Explanation(BaseModel):
    """What an officer needs to see, beside the result."""

    pictures: dict[str, str] = Field(
        description="Data URIs. `heat_map` is to be stretched over `face`. `whole_photo`, and "
        "`whole_live` or a video's `first_frame`, show the uploads."
    )
    measures: dict[str, list[str]] = Field(description="Each quality measure's label, and value with unit.")


class Answer(BaseModel):
    """A result as the command line prints it. Parts that do not apply are left out."""

    outcome: Outcome
    reasons: list[str]
    case: str | None = Field(None, description="The id of the case, if one was put in the review queue.")
    explanation: Explanation | None = Field(None, description="Only with `explain`.")


class CheckAnswer(Answer):
    path: str | None = Field(None, description="The name of the uploaded photo.")
    quality: Quality | None = None
    morph: Finding | None = None
    live: str | None = Field(None, description="The name of the uploaded live capture.")
    match: Match | None = None
    differential: Finding | None = None
    liveness: Finding | None = None


class CompareAnswer(Answer):
    match: Match | None = None


class LivenessAnswer(Answer):
    path: str | None = Field(None, description="The name of the uploaded capture.")
    quality: Quality | None = None
    liveness: Finding | None = None
    cues: dict[str, Finding] | None = None
    blinks: list[Blink] | None = None
    notes: list[str] | None = None


class Prompt(BaseModel):
    action: str
    text: str = Field(description="What to show. Left and right are the person's own.")
    start_s: float = Field(description="From the recording's first frame.")
    end_s: float


class IssuedChallenge(BaseModel):
    id: str
    prompts: list[Prompt]
    duration_s: float = Field(description="How long to record.")
    expires_in_s: float = Field(description="The whole video must have arrived by then.")


class Health(BaseModel):
    status: str = "ok"
    version: str
    profile: str
    workers: int
    queue: bool


class Refusal(BaseModel):
    """For an unreadable upload, the fields of its result stand beside `detail`."""

    detail: str = Field(description="The cause, fit to show a user.")


_REFUSALS = {
    400: "The body is malformed or cut off.",
    403: "The caller is another user than the service's, and no token is set.",
    404: "There is no such thing, or no longer.",
    409: "The case has another decision than the one named in `replaces`.",
    413: "The body is past the limit.",
    415: "The body is not multipart/form-data.",
    422: "A field is missing or wrong, or an upload is unreadable.",
    503: "The service is overloaded. Try again after `Retry-After` seconds.",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": _REFUSALS[status]} for status in statuses}
