"""A verification as it is stored, and as the back end sees it."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from bonaface.presentation.motion import Swing
from bonaface.presentation.prompts import Series
from bonaface.results import Outcome

TRIES = 3

Status = Literal["open", "done", "expired"]
PhotoOrigin = Literal["back_end", "applicant"]


class Picture(NamedTuple):
    """A `still` is sharp enough to judge. A `frame` is small, and shows only how the head moves."""

    kind: Literal["photo", "still", "frame"]
    time_s: float
    content: bytes


class Track(BaseModel, ser_json_inf_nan="constants"):
    """What the frames of a try have shown so far."""

    face: list[float]
    """The embedding of the first still, with which later looks at the face are compared."""
    rows: list[tuple[float, ...]]
    """Of a `Timeline`. The first is that still's."""
    swings: list[Swing] = []
    compared_at_s: list[float] = [0]
    """When the face was compared with that still."""
    unlike: int = 0
    """How many of those looks did not match."""
    with_company: int = 0
    """How many requests showed a second face."""


class Try(BaseModel, ser_json_inf_nan="constants"):
    series: Series
    track: Track
    started_at: float
    deadline: float
    """For the prompt that is showing."""
    received_bytes: int = 0
    stills: int = 1
    wanted_still_s: float | None = None
    """The time of a frame that the page is asked to send again, as a still."""
    ended: bool = False


class Attempt(BaseModel):
    """How a try ended."""

    outcome: Outcome
    reasons: list[str]


class Verification(BaseModel, ser_json_inf_nan="constants"):
    id: str
    version: int = 0
    reference: str | None
    created_at: float
    expires_at: float
    subject: str | None = None
    keep_photo: bool = False
    status: Status = "open"
    photo_from: PhotoOrigin | None = None
    photo_name: str = ""
    looks: int = 0
    """How many pictures have been looked at outside a try."""
    current: Try | None = None
    judged: list[Attempt] = []
    result: dict[str, Any] | None = None
    """Of the last try that was judged."""
    case: str | None = None

    @property
    def try_number(self) -> int:
        return len(self.judged) + 1


class OfficersDecision(BaseModel):
    number: int = Field(description="A correction has a higher one.")
    label: Literal["bona_fide", "attack"]
    kind: str | None
    officer: str
    decided_at: datetime


class VerificationView(BaseModel):
    """A verification, as the back end polls it and as a webhook carries it."""

    id: str
    status: Status
    reference: str | None
    created_at: datetime
    expires_at: datetime = Field(description="When the link stops working.")
    photo_from: PhotoOrigin | None = Field(description="Nothing vouches for a photo that the applicant sent.")
    tries: list[Attempt] = Field(description="How each try ended.")
    result: dict[str, Any] | None = Field(None, description="Once done. As from `/v1/check` with a capture.")
    case: str | None = Field(None, description="The id of its case in the review queue.")
    review: Literal["waiting", "decided", "erased"] | None = Field(
        None, description="Of that case. `erased` means that it was deleted before anybody decided it."
    )
    decision: OfficersDecision | None = None


class OpenedVerification(VerificationView):
    url: str = Field(description="The applicant's link. It is given only now.")
    problems: list[str] = Field(description="Why `photo` is too poor ever to pass, if it is.")
