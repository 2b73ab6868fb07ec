"""What a check returns, the same from Python, the command line and HTTP."""

from __future__ import annotations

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
    """`problems` maps each measure that failed to advice on what to change."""

    acceptable: bool
    measures: Mapping[str, float]
    problems: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Match:
    """`similarity` and `same_person` are None when there were not two faces to compare."""

    similarity: float | None
    threshold: float
    same_person: bool | None
    model: str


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    outcome: Outcome
    reasons: tuple[str, ...]
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON types, without pictures and without the parts that do not apply."""
        parts = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "evidence"}
        path = {"path": parts.pop("path")} if "path" in parts else {}
        return path | {name: _plain(part) for name, part in parts.items() if part is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult(Result):
    path: str | None = None
    quality: Quality | None = None
    morph: Finding | None = None
    live: str | None = None
    match: Match | None = None
    differential: Finding | None = None
    liveness: Finding | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CompareResult(Result):
    match: Match | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class LivenessResult(Result):
    path: str | None = None
    quality: Quality | None = None
    liveness: Finding | None = None
    cues: Mapping[str, Finding] | None = None
    blinks: tuple[Blink, ...] | None = None
    notes: tuple[str, ...] | None = None
    """What this result can and cannot show, whatever the outcome."""


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        parts = {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
        return {name: part for name, part in parts.items() if name != "reason" or part is not None}
    if isinstance(value, Mapping):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    return value.value if isinstance(value, Enum) else value
