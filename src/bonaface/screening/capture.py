"""Reading a live capture: a photo, a video or a folder of frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from bonaface.face import Portrait, read_portrait
from bonaface.media import PhotoSource
from bonaface.media.video import VideoSource, is_video
from bonaface.presentation.clip import Clip
from bonaface.profiles import Profile
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.quality.limits import Limits, adjusted
from bonaface.results import Quality
from bonaface.screening.case import Case


@dataclass(frozen=True, slots=True)
class Capture:
    portraits: tuple[Portrait, ...]
    """The frames to judge, the best first. There are none without a face."""
    quality: Quality
    clip: Clip | None = None

    @property
    def problems(self) -> list[str]:
        """What to change in a retake."""
        return [*self.quality.problems.values(), *(self.clip.problems if self.clip else ())]


def examine_capture(case: Case, source: PhotoSource | Clip, picture: str | None = None) -> Capture:
    """Read a capture, and add to the case what shows without a detector. `picture` names it in reasons."""
    portraits, clip = read_capture(source, case.profile)
    capture = Capture(*usable_frames(portraits, adjusted(CAPTURE_LIMITS, case.profile.capture_limits)), clip)
    case.details["live_quality" if picture else "quality"] = capture.quality
    case.add_problems(picture, capture.problems)
    case.note_turn(picture, next(iter(capture.portraits), None))
    if clip:
        case.details["blinks"] = clip.blinks
        case.suspicions += () if capture.problems else clip.suspicions
        case.add_problems(picture, clip.doubts)  # These ask for a retake, but excuse no attack.
    return capture


def read_capture(source: PhotoSource | Clip, profile: Profile) -> tuple[tuple[Portrait, ...], Clip | None]:
    """Return a photo's face, or a video's best few frames and its clip."""
    if isinstance(source, Clip):
        return source.portraits, source
    if not is_video(source):
        portrait = read_portrait(source)
        return (portrait,) if portrait else (), None
    from bonaface.presentation.tracking import track

    clip = track(cast(VideoSource, source), profile=profile)
    return clip.portraits, clip


def usable_frames(
    portraits: Sequence[Portrait], limits: Limits = CAPTURE_LIMITS
) -> tuple[tuple[Portrait, ...], Quality]:
    """Return the frames that are good enough to judge, or all if none is, and the quality of the first."""
    assessed = [(portrait, assess(portrait, limits)) for portrait in portraits]
    kept = [(portrait, quality) for portrait, quality in assessed if quality.acceptable] or assessed
    return tuple(portrait for portrait, _ in kept), kept[0][1] if kept else assess(None, limits)
