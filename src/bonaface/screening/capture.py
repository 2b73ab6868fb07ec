"""Checking that a photo or a video shows a live person."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import TYPE_CHECKING, cast

from bonaface.detectors import Detector, DetectorSource, Explainer, load_detector
from bonaface.detectors.appearance.camera_model import load_camera_model
from bonaface.detectors.appearance.network import AppearanceDetector
from bonaface.errors import InputError, UsageError
from bonaface.face import Portrait, read_portrait
from bonaface.media import PhotoSource
from bonaface.media.video import VideoSource, is_video
from bonaface.presentation.fusion import fuse
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.results import Decision, Evidence, Finding, LivenessResult, Outcome, Quality
from bonaface.screening.document import path_of
from bonaface.screening.outcome import decide

if TYPE_CHECKING:
    from bonaface.presentation.challenge import Challenge
    from bonaface.presentation.clip import Clip

_REASONS = {
    "appearance": {
        Decision.ATTACK: "The capture shows signs of a print, a screen or a paper mask.",
        Decision.BONA_FIDE: "The face and its surroundings show no sign of paper or a screen.",
    },
    "unknown_attack": {
        Decision.ATTACK: "The capture is unlike this camera's genuine captures.",
        Decision.BONA_FIDE: "The capture is like this camera's genuine captures.",
    },
}
_EVEN_ODDS = 0.5
DOUBTFUL = "It is unclear whether the face is live. Take it again in even light, before a plain background."
_TOO_POOR = "The capture cannot be judged as it is."
_NO_VIDEO = Finding(None, 1.0, Decision.UNDETERMINED, "challenge", "A challenge needs a video, not a photo.")
_OWN_KINDS = "no attacks but those that this detector was trained with"
_NO_PRESENCE = "An uploaded file cannot prove that anyone was present: only a challenge does."


@dataclass(frozen=True, slots=True)
class Capture:
    result: LivenessResult
    portraits: tuple[Portrait, ...] = ()
    """The frames that were judged, the best first. There are none without a face."""


def liveness(
    source: PhotoSource,
    *,
    profile: ProfileSource = None,
    detector: DetectorSource | None = None,
    explain: bool = False,
    challenge: Challenge | None = None,
) -> LivenessResult:
    """Tell a live face from a print, a screen or a paper mask.

    `source` is a photo as for `check`, a video's path or bytes, or a folder of frames. One that cannot be
    read gives the outcome `error`. `explain` adds pictures as `evidence`. With a `challenge`, only a video
    that follows its prompts can pass. `detector` is a trained model's folder, to judge the appearance.
    """
    settings = load_profile(profile)
    return examine(source, settings, detector=detector, explain=explain, challenge=challenge).result


def examine(
    source: PhotoSource,
    profile: Profile,
    *,
    detector: DetectorSource | None = None,
    explain: bool = False,
    challenge: Challenge | None = None,
) -> Capture:
    """As `liveness`, but keep the analysed frames for further checks."""
    model = load_detector(detector or "liveness")
    if model.task != "liveness":
        raise UsageError(f"'{detector}' is a {model.task} detector. This job needs a liveness detector.")
    try:
        portraits, clip = read_capture(source, profile, watch_identity=challenge is not None)
    except InputError as error:
        return Capture(LivenessResult(path=path_of(source), outcome=Outcome.ERROR, reasons=(str(error),)))
    portraits, quality = usable_frames(portraits)
    problems = [*quality.problems.values(), *(clip.problems if clip else ())]
    cues = _frame_cues(portraits, model, profile) | _video_cues(clip, challenge)
    if problems:
        cues = {name: _withheld(cue) for name, cue in cues.items()}
    elif isinstance(model, AppearanceDetector):
        cues["appearance"] = _unless_doubtful(cues["appearance"])
    finding = fuse(cues)
    suspicions = clip.suspicions if clip and not problems else ()
    outcome, reasons = decide({"liveness": finding}, suspicions=suspicions, problems=problems)
    notes = [_scope(model), *(clip.notes if clip else ()), *(() if challenge else (_NO_PRESENCE,))]
    evidence = None
    if explain and portraits and isinstance(model, Explainer):
        evidence = Evidence(*model.explain(portraits[0], finding.threshold)[1:])
    result = LivenessResult(
        path=path_of(source),
        outcome=outcome,
        reasons=reasons,
        quality=quality,
        liveness=finding,
        cues=cues,
        blinks=clip.blinks if clip else None,
        notes=tuple(notes),
        evidence=evidence,
    )
    return Capture(result, portraits)


def read_capture(
    source: PhotoSource, profile: Profile, *, watch_identity: bool = False
) -> tuple[tuple[Portrait, ...], Clip | None]:
    """A photo's face, or a video's best few frames and its timeline."""
    if not is_video(source):
        portrait = read_portrait(source)
        return (portrait,) if portrait else (), None
    from bonaface.presentation.tracking import track

    clip = track(cast(VideoSource, source), matcher=profile.matcher, watch_identity=watch_identity)
    return clip.portraits, clip


def usable_frames(portraits: Sequence[Portrait]) -> tuple[tuple[Portrait, ...], Quality]:
    """The frames that are good enough to judge, or all if none is, and the quality of the first."""
    assessed = [(portrait, assess(portrait, CAPTURE_LIMITS)) for portrait in portraits]
    kept = [(portrait, quality) for portrait, quality in assessed if quality.acceptable] or assessed
    return tuple(portrait for portrait, _ in kept), kept[0][1] if kept else assess(None, CAPTURE_LIMITS)


def _frame_cues(portraits: Sequence[Portrait], detector: Detector, profile: Profile) -> dict[str, Finding]:
    def cue(name: str, scores: list[float], model: str, threshold: float) -> dict[str, Finding]:
        threshold = profile.threshold_for(model, threshold)
        finding = Finding.at_threshold(median(scores) if scores else None, threshold, model, reliable=True)
        return {name: replace(finding, reason=_REASONS[name].get(finding.decision, "No face was seen."))}

    cues = cue("appearance", list(map(detector.score, portraits)), detector.identity, detector.threshold)
    if profile.one_class:
        camera = load_camera_model(profile.one_class)
        scores = list(map(camera.score, portraits))
        cues |= cue("unknown_attack", scores, camera.card.identity, camera.card.threshold)
    return cues


def _unless_doubtful(finding: Finding) -> Finding:
    """Too low to accuse anyone, but a face that the network takes for a copy must not pass."""
    if finding.decision is Decision.BONA_FIDE and (finding.score or 0) >= _EVEN_ODDS:
        return replace(finding, decision=Decision.UNDETERMINED, reason=DOUBTFUL)
    return finding


def _scope(detector: Detector) -> str:
    kinds = detector.card.tested_on if isinstance(detector, AppearanceDetector) else _OWN_KINDS
    return f"Tested on {kinds}. Nothing is claimed for 3D masks or generated video."


def _video_cues(clip: Clip | None, challenge: Challenge | None) -> dict[str, Finding]:
    if clip is None:
        return {"challenge": _NO_VIDEO} if challenge else {}
    from bonaface.presentation.challenge import verify_challenge
    from bonaface.presentation.cues import life_signs_cue, motion_cue

    cues = {"motion": motion_cue(clip), "life_signs": life_signs_cue(clip)}
    return cues | ({"challenge": verify_challenge(challenge, clip)} if challenge else {})


def _withheld(cue: Finding) -> Finding:
    """A poor capture keeps its scores, but is neither accused nor passed."""
    if cue.decision is Decision.UNDETERMINED:
        return cue
    return replace(cue, decision=Decision.UNDETERMINED, reason=_TOO_POOR)
