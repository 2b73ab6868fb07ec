"""The shapes of the API's answers, for the OpenAPI description."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, create_model

from bonaface.detectors.findings import FINDINGS, findings_that_read
from bonaface.reports.cases import case_html
from bonaface.results import Blink, Candidate, Finding, Match, Outcome, Quality


class Explanation(BaseModel):
    """What an officer needs to see, beside the result."""

    pictures: dict[str, str] = Field(
        description="Data URIs. `heat_map` is to be stretched over `face`. `whole_photo`, and "
        "`whole_live` or a video's `first_frame`, show the uploads."
    )
    measures: dict[str, list[str]] = Field(description="Each quality measure's label, and value with unit.")
    profile: str | None = Field(None, description="The profile that the check ran under.")
    html: str = Field(
        description="The case as the pages draw it. Each `data-picture` names one of `pictures`."
    )

    @classmethod
    def of(cls, record: dict[str, Any], made: dict[str, Any]) -> Self:
        """Complete what a job `made` for a result. Only that is stored, so old cases get today's drawing."""
        return cls(**made, html=case_html(record, made["pictures"]))


class Answer(BaseModel):
    """A result as the command line prints it. Parts that do not apply are left out."""

    outcome: Outcome
    reasons: list[str]
    notes: list[str] | None = Field(None, description="What else to know, whatever the outcome.")
    case: str | None = Field(None, description="The id of the case, if one was put in the review queue.")
    explanation: Explanation | None = Field(None, description="Only with `explain`.")


class CompareAnswer(Answer):
    match: Match | None = None


class _CaptureAnswer(Answer):
    path: str | None = Field(None, description="The name of the uploaded file.")
    quality: Quality | None = None
    cues: dict[str, Finding] | None = Field(None, description="What `liveness` was fused from.")
    blinks: list[Blink] | None = None


class _PairAnswer(_CaptureAnswer, CompareAnswer):
    live: str | None = Field(None, description="The name of the uploaded live capture.")
    live_quality: Quality | None = None
    subject: str | None = Field(None, description="Who the applicant claims to be in the register.")
    previous: str | None = Field(None, description="The name of the uploaded earlier photo.")
    previous_quality: Quality | None = None
    previous_match: Match | None = None
    candidates: list[Candidate] | None = Field(None, description="The register's closest people, best first.")


def _with_findings(title: str, base: type[Answer], names: Iterable[str]) -> type[Answer]:
    # A finding's own name, such as `register`, may be an attribute of every model.
    parts: dict[str, Any] = {
        f"{name}_finding": (Finding | None, Field(None, alias=name, description=FINDINGS[name].label))
        for name in names
    }
    return create_model(title, __base__=base, **parts)


CheckAnswer = _with_findings("CheckAnswer", _PairAnswer, FINDINGS)
LivenessAnswer = _with_findings("LivenessAnswer", _CaptureAnswer, findings_that_read("capture"))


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
    status: Literal["ok", "degraded", "unavailable"] = Field(
        description="`degraded` means that a stored case is damaged, and all else works."
    )
    version: str | None = None
    profile: str | None = None
    workers: int | None = None
    queue: bool | None = None


class Refusal(BaseModel):
    """For an unreadable upload, the fields of its result stand beside `detail`."""

    detail: str = Field(description="The cause, fit to show a user.")


_REFUSALS = {
    400: "The body is malformed or cut off.",
    403: "The caller lacks the right.",
    404: "There is no such thing, or no longer.",
    409: "The case has another decision than the one named in `replaces`.",
    413: "The body is past the limit.",
    415: "The body is not multipart/form-data.",
    422: "A field is missing or wrong, or an upload is unreadable.",
    503: "The service is overloaded. Try again after `Retry-After` seconds.",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": _REFUSALS[status]} for status in statuses}
