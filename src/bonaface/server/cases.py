"""The records of the review queue, as the API shows them."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from bonaface.reports.cases import accusers, suspicion
from bonaface.server.jobs import Verb

OTHER_REASON = "other"
"""Stands for the findings of a case that no score accuses, as when the person changes during a video."""

_MEDIA_SUFFIX = re.compile(r"\.(jpe?g|png|webp|avif|hei[cf]|tiff?|bmp|jp2|pdf|mp4|mov|3gp|avi|webm|mkv)\Z")


class Ruling(BaseModel):
    """What an officer makes of a case."""

    model_config = ConfigDict(extra="forbid")

    label: Literal["bona_fide", "attack"]
    kind: Literal["morph", "presentation", "impostor"] | None = Field(
        default=None, description="Of an attack. It says which file of a case with two is the attack."
    )
    note: Annotated[str, StringConstraints(max_length=4000)] = ""
    officer: Annotated[str, StringConstraints(max_length=200, strip_whitespace=True)] = Field(
        default="",
        description="For programs. The decision of someone who is signed in carries their account's name.",
    )
    replaces: int | None = Field(
        default=None, description="To correct a case: the number of its latest decision."
    )

    @model_validator(mode="after")
    def _only_attacks_have_a_kind(self) -> Self:
        if self.kind and self.label != "attack":
            raise ValueError("only an attack has a kind")
        return self


class OfficerDecision(Ruling):
    """An entry of the audit trail. A correction is a further entry."""

    number: int
    case: str
    decided_at: datetime
    models: list[str] = Field(description="The versions of the models that sent the case to review.")
    account: str | None = Field(
        default=None, description="The account, `key:NAME` or `token` that recorded it."
    )


class Case(BaseModel):
    id: str
    verb: Verb
    received_at: datetime
    kept_until: datetime = Field(description="When the retention period ends.")
    result: dict[str, Any] = Field(description="The answer that the caller was given.")
    uploads: dict[str, str] = Field(description="The name of the file in each field.")
    decisions: list[OfficerDecision] = Field(description="Oldest first. The last one stands.")
    reference: str = Field(default="", description="The caller's own name for the applicant.")
    findings: list[str] = Field(
        default=[],
        description="The findings that sent the case to review, or `other` for a reason without a score.",
    )
    gravity: float = Field(default=0, description="How far the gravest score is past its threshold, 0 to 1.")
    viewers: list[str] = Field(default=[], description="Who has the case open.")
    damaged: bool = Field(
        default=False, description="The stored case cannot be read whole. It can still be erased."
    )

    def file_name(self, field: str) -> str:
        """A safe name for an upload. Of the client's own, only a photo's or video's suffix is kept."""
        suffix = _MEDIA_SUFFIX.search(self.uploads[field].lower())
        return f"{self.id}-{field}{suffix[0] if suffix else '.bin'}"


class Selection(BaseModel):
    """Which cases to list, and in what order."""

    state: Literal["open", "decided", "all"] | None = Field(
        default=None, description="`open`, but `all` in a search."
    )
    search: str = Field(
        default="", max_length=200, description="Part of a reference, a file's name or a case's id."
    )
    since: datetime | None = Field(
        default=None, description="Received at or after this time. UTC unless it says."
    )
    until: datetime | None = Field(default=None, description="Received before this time.")
    finding: str = Field(default="", max_length=200, description="One of the case's `findings`.")
    officer: str = Field(default="", max_length=200, description="Who took the decision that stands.")
    order: Literal["oldest", "newest", "gravest"] | None = Field(
        default=None, description="Open cases come oldest first, and others newest first."
    )
    after: str | None = Field(
        default=None,
        pattern=r"^[0-9]{1,20}(\.[0-9]{1,30})?(e-[0-9]{1,3})?_[0-9a-f]{1,32}$",
        description="The `next` of the page before. Unlike `offset`, it never skips a case.",
    )
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=50, ge=1, le=200)


class CasePage(BaseModel):
    total: int
    cases: list[Case]
    next: str | None = Field(
        default=None, description="Give this as `after` for the next page, if there is one."
    )
    earlier: int = Field(default=0, description="How many of the cases come before `after`.")
    previous: str | None = Field(default=None, description="The `after` of the page before, if it needs one.")


class Tally(BaseModel):
    """The cases that one finding sent to review."""

    open: int = 0
    decided: int = 0
    overturned: int = Field(default=0, description="Decided as genuine.")


class Summary(BaseModel):
    """Of the cases that are still kept."""

    open: int
    oldest_open: datetime | None
    findings: dict[str, Tally]


def index_of(
    case: str, result: Mapping[str, Any], uploads: Mapping[str, str], reference: str
) -> dict[str, Any]:
    """The values by which a case is searched, filtered and ordered."""
    return {
        "search_text": fold("\n".join([case, reference, result.get("subject") or "", *uploads.values()])),
        "findings": "".join(f" {name} " for name in accusers(result) or [OTHER_REASON]),
        "gravity": max(suspicion(result), 0.0),
    }


def fold(text: str) -> str:
    """Text as a search compares it: without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
