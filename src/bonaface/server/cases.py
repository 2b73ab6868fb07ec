"""The records of the review queue, as the API shows them."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from bonaface.server.jobs import Verb

_MEDIA_SUFFIX = re.compile(r"\.(jpe?g|png|webp|avif|hei[cf]|tiff?|bmp|jp2|pdf|mp4|mov|3gp|avi|webm|mkv)\Z")


class Ruling(BaseModel):
    """What an officer makes of a case."""

    model_config = ConfigDict(extra="forbid")

    label: Literal["bona_fide", "attack"]
    kind: Literal["morph", "presentation", "impostor"] | None = Field(
        None, description="Of an attack. It says which file of a case with two is the attack."
    )
    note: Annotated[str, StringConstraints(max_length=4000)] = ""
    officer: Annotated[str, StringConstraints(max_length=200, strip_whitespace=True)] = ""
    replaces: int | None = Field(None, description="To correct a case: the number of its latest decision.")

    @model_validator(mode="after")
    def _only_attacks_have_a_kind(self) -> Self:
        if self.kind and self.label != "attack":
            raise ValueError("only an attack has a kind")
        return self


class Decision(Ruling):
    """An entry of the audit trail. A correction is a further entry."""

    number: int
    case: str
    decided_at: datetime
    models: list[str] = Field(description="The versions of the models that sent the case to review.")


class Case(BaseModel):
    id: str
    verb: Verb
    received_at: datetime
    kept_until: datetime = Field(description="When the retention period ends.")
    result: dict[str, Any] = Field(description="The answer that the caller was given.")
    uploads: dict[str, str] = Field(description="The name of the file in each field.")
    decisions: list[Decision] = Field(description="Oldest first. The last one stands.")

    def file_name(self, field: str) -> str:
        """A safe name for an upload. Of the client's own, only a photo's or video's suffix is kept."""
        suffix = _MEDIA_SUFFIX.search(self.uploads[field].lower())
        return f"{self.id}-{field}{suffix[0] if suffix else '.bin'}"


class CasePage(BaseModel):
    total: int
    cases: list[Case]
