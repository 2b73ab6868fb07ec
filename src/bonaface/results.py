"""What a check returns, the same from Python, the command line and HTTP."""

from __future__ import annotations  # Or `inspect.signature` would fail on the names imported for typing.

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bonaface.arrays import Floats, Pixels


class Decision(StrEnum):
    BONA_FIDE = "bona_fide"
    ATTACK = "attack"
    UNDETERMINED = "undetermined"


class Outcome(StrEnum):
    """In order of precedence: the first that applies is the outcome."""

    ERROR = "error"
    REVIEW = "review"
    RETAKE = "retake"
    PASS = "pass"


@dataclass(frozen=True, slots=True)
class Finding:
    """One detector's answer. A higher score always means attack; there is none without a face."""

    score: float | None
    threshold: float
    decision: Decision
    model: str
    reason: str | None = None
    detail: str | None = None
    """A further reason for an attack: where it shows, and how rare its score is."""
    doubtful: bool = False
    """The input was good, but its score lies between passing and accusing."""

    @classmethod
    def at_threshold(cls, score: float | None, threshold: float, model: str, *, reliable: bool) -> Finding:
        """Decide: a score at or above the threshold is an attack, unless it cannot be relied on."""
        if score is None or math.isnan(score):
            return cls(None, threshold, Decision.UNDETERMINED, model)
        if not reliable:
            return cls(score, threshold, Decision.UNDETERMINED, model)
        return cls(score, threshold, Decision.ATTACK if score >= threshold else Decision.BONA_FIDE, model)


@dataclass(frozen=True, slots=True)
class Quality:
    """`problems` maps each measure that failed to advice on what to change.

    `checklist` says of each requirement that was checked, in plain words, whether it is met.
    """

    acceptable: bool
    measures: Mapping[str, float]
    problems: Mapping[str, str]
    checklist: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Match:
    """`similarity` and `same_person` are None when there were not two faces to compare."""

    similarity: float | None
    threshold: float
    same_person: bool | None
    model: str


@dataclass(frozen=True, slots=True)
class Candidate:
    """An enrolled subject whose face is like the photo's. A lead for officers, never for applicants."""

    subject: str
    similarity: float


@dataclass(frozen=True, slots=True)
class Blink:
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Evidence:
    """Pictures that show why. They hold faces, so they are made only on request and never serialised."""

    face: Pixels | None = None
    heat_map: Floats | None = None
    """The size of `face`, in [0, 1]; 0.5 is as suspicious as the threshold."""
    live_face: Pixels | None = None
    demorphed_face: Pixels | None = None
    live_view: Pixels | None = None
    """The capture as the liveness detector saw it, where `face` is the document's."""
    live_heat_map: Floats | None = None
    geometry: Pixels | None = None
    """The whole photo with the head's geometry drawn on it, where the profile limits that."""
    previous_face: Pixels | None = None
    previous_heat_map: Floats | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """The answer of `check`, `compare` or `liveness`. A part that does not apply is None."""

    path: str | None = None
    subject: str | None = None
    """Who the applicant claims to be."""
    outcome: Outcome
    reasons: tuple[str, ...]
    quality: Quality | None = None
    findings: Mapping[str, Finding] = field(default_factory=dict)
    live: str | None = None
    live_quality: Quality | None = None
    match: Match | None = None
    """Of the photo and the live capture or, without one, the previous photo."""
    previous: str | None = None
    previous_quality: Quality | None = None
    previous_match: Match | None = None
    """Only beside a live capture, which then has `match`."""
    candidates: tuple[Candidate, ...] | None = None
    """The register's nearest subjects, best first."""
    cues: Mapping[str, Finding] | None = None
    """The findings that `liveness` was fused from."""
    blinks: tuple[Blink, ...] | None = None
    notes: tuple[str, ...] | None = None
    """What else to know about this result, whatever its outcome."""
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

    @property
    def morph(self) -> Finding | None:
        return self.findings.get("morph")

    @property
    def differential(self) -> Finding | None:
        return self.findings.get("differential")

    @property
    def liveness(self) -> Finding | None:
        return self.findings.get("liveness")

    @property
    def register(self) -> Finding | None:
        return self.findings.get("register")

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON types, with each finding under its own name and without pictures."""
        record: dict[str, Any] = {}
        for name, part in as_json(self).items():
            record |= part if name == "findings" else {name: part}
        return record


def as_json(value: Any) -> Any:
    """Turn dataclasses, enums and tuples into JSON types.

    A field that is left at None or False, or that has `repr=False`, is omitted.
    """
    if is_dataclass(value):
        parts = ((each, getattr(value, each.name)) for each in fields(value) if each.repr)
        unset = (None, False)
        return {
            each.name: as_json(part) for each, part in parts if not (part is each.default and part in unset)
        }
    if isinstance(value, Mapping):
        return {name: as_json(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [as_json(part) for part in value]
    return value.value if isinstance(value, Enum) else value
