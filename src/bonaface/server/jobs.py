"""What a worker process does for one request. The service's own process never decodes an upload."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import TYPE_CHECKING, Any, Literal

from bonaface.batch.jobs import VIDEO_TIMEOUT_S
from bonaface.batch.worker import TIMEOUT_S
from bonaface.reports.measures import in_words
from bonaface.results import Outcome, Result
from bonaface.screening.screener import Screener

if TYPE_CHECKING:
    from bonaface.presentation.challenge import Challenge

Verb = Literal["check", "compare", "liveness"]

_WHOLE_SIDE = 2000


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    """As the client gave it. It is shown, and never opened."""
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Job:
    verb: Verb
    uploads: Mapping[str, Upload]
    screener: Screener
    explain: bool
    keep_review: bool
    """Whether the outcome `review` needs pictures for the queue, even without `explain`."""
    challenge: Challenge | None = None
    too_early: bool = False
    subject: str | None = None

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
        return record, explanation_of(result, self.uploads, self.screener)

    def _result(self) -> Result:
        screener, explain = self.screener, self.explain or self.keep_review
        photo, live = self.uploads.get("photo"), self.uploads.get("live")
        options: dict[str, Any] = {
            "explain": explain,
            "challenge": self.challenge,
            "too_early": self.too_early,
        }
        if photo and live and self.verb == "compare":
            return screener.compare(photo.content, live.content, explain=explain)
        if photo:
            contents: dict[str, Any] = {field: upload.content for field, upload in self.uploads.items()}
            names: dict[str, Any] = {field: upload.name for field, upload in self.uploads.items()}
            result = screener.check(**contents, subject=self.subject, **options)
            return replace(result, path=names.pop("photo"), **names)
        capture = self.uploads["live"]
        return replace(screener.liveness(capture.content, **options), path=capture.name)


def explanation_of(
    result: Result, uploads: Mapping[str, Upload], screener: Screener | None = None
) -> dict[str, Any]:
    """The pictures and the measures in words that an officer needs beside a result."""
    from bonaface.reports.pictures import evidence_uris

    measures = result.quality.measures if result.quality else {}
    return {
        "profile": screener.profile.name if screener else None,
        "pictures": evidence_uris(result.evidence) | dict(starmap(_whole_picture, uploads.items())),
        "measures": in_words(measures),
    }


def prepare(screener: Screener) -> None:
    """Load what the single-photo check needs. Without a register, that must work with no matcher."""
    import numpy as np

    screener.check(np.zeros((256, 256, 3), np.uint8))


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
