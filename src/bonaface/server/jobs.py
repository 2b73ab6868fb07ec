"""What a worker process does for one request. The service's own process never decodes an upload."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import bonaface
from bonaface.batch.jobs import VIDEO_TIMEOUT_S, fetch_face_models
from bonaface.batch.worker import TIMEOUT_S
from bonaface.profiles import Profile
from bonaface.reports.measures import describe
from bonaface.results import Decision, LivenessResult, Outcome, Result
from bonaface.screening.outcome import decide

if TYPE_CHECKING:
    from bonaface.presentation.challenge import Challenge

Verb = Literal["check", "compare", "liveness"]

_WHOLE_SIDE = 2000
_TOO_EARLY = "The video arrived before the prompts could have been followed, so it was made beforehand."


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    """As the client gave it. It is shown, and never opened."""
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Job:
    verb: Verb
    uploads: Mapping[str, Upload]
    profile: Profile
    detector: str | None
    explain: bool
    keep_review: bool
    """Whether the outcome `review` needs pictures for the queue, even without `explain`."""
    challenge: "Challenge | None" = None
    too_early: bool = False

    @property
    def timeout_s(self) -> float:
        return VIDEO_TIMEOUT_S if self.verb != "compare" and "live" in self.uploads else TIMEOUT_S

    def __call__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the result and, if one is needed, its explanation, both as JSON types."""
        result = self._result()
        wanted = self.explain or (self.keep_review and result.outcome is Outcome.REVIEW)
        record = result.to_dict()
        if not wanted or result.outcome is Outcome.ERROR:
            return record, {}
        measures = record["quality"]["measures"] if "quality" in record else {}
        in_words = {name: describe(name, value) for name, value in measures.items()}
        return record, {"pictures": self._pictures(result), "measures": in_words}

    def _result(self) -> Result:
        profile, explain = self.profile, self.explain or self.keep_review
        if self.verb == "compare":
            return bonaface.compare(
                self.uploads["photo"].content, self.uploads["live"].content, profile=profile
            )
        if self.verb == "check":
            photo, live = self.uploads["photo"], self.uploads.get("live")
            checked = bonaface.check(
                photo.content,
                live.content if live else None,
                profile=profile,
                detector=self.detector,
                explain=explain,
            )
            return replace(checked, path=photo.name, live=live.name if live else None)
        capture = self.uploads["live"]
        result = bonaface.liveness(
            capture.content, profile=profile, explain=explain, challenge=self.challenge
        )
        return replace(_made_beforehand(result) if self.too_early else result, path=capture.name)

    def _pictures(self, result: Result) -> dict[str, str]:
        from bonaface.reports.pictures import evidence_uris

        return evidence_uris(result.evidence) | dict(map(_whole_picture, self.uploads, self.uploads.values()))


def prepare(profile: Profile, detector: str | None) -> None:
    """Load what the single-photo check needs. The matcher waits: that check must work without it."""
    import numpy as np

    fetch_face_models()
    bonaface.check(np.zeros((256, 256, 3), np.uint8), profile=profile, detector=detector)


def _made_beforehand(result: LivenessResult) -> LivenessResult:
    if not result.cues or "challenge" not in result.cues:
        return result
    cue = replace(result.cues["challenge"], score=1.0, decision=Decision.ATTACK, reason=_TOO_EARLY)
    fused = result.liveness and replace(
        result.liveness, score=1.0, decision=Decision.ATTACK, reason=_TOO_EARLY
    )
    earlier = result.reasons if result.outcome is Outcome.REVIEW else ()
    outcome, reasons = decide({"challenge": cue}, suspicions=earlier)
    return replace(
        result, outcome=outcome, reasons=reasons, liveness=fused, cues={**result.cues, "challenge": cue}
    )


def _whole_picture(field: str, upload: Upload) -> tuple[str, str]:
    """The aligned faces lack what else an officer looks for: fine detail, a bezel, a hand, another face."""
    from bonaface.media import read_photo
    from bonaface.media.video import is_video, read_frames
    from bonaface.reports.pictures import photo_uri

    if is_video(upload.content):
        return "first_frame", photo_uri(next(read_frames(upload.content)).pixels, longest_side=_WHOLE_SIDE)
    return f"whole_{field}", photo_uri(
        read_photo(upload.content, reduction=None).pixels, longest_side=_WHOLE_SIDE
    )
