"""The findings of a live capture alone: the cues, and `liveness`, which is fused from them."""

from collections.abc import Iterable
from dataclasses import replace
from statistics import median
from typing import TYPE_CHECKING

from bonaface.detectors import Detector, Explainer, load_detector
from bonaface.detectors.appearance import AppearanceDetector
from bonaface.detectors.appearance.camera_model import load_camera_model
from bonaface.detectors.findings import findings_that_read
from bonaface.errors import OutdatedModelError
from bonaface.presentation.fusion import fuse
from bonaface.results import Decision, Finding
from bonaface.screening.capture import Capture
from bonaface.screening.case import Case

if TYPE_CHECKING:
    from bonaface.face import Portrait
    from bonaface.presentation.challenge import AnyChallenge
    from bonaface.presentation.clip import Clip

_REASONS = {
    "appearance": {
        Decision.ATTACK: "The capture shows signs of a print, a screen or a mask.",
        Decision.BONA_FIDE: "The face and its surroundings show no sign of paper, a screen or a mask.",
    },
    "unknown_attack": {
        Decision.ATTACK: "The capture is unlike this camera's genuine captures.",
        Decision.BONA_FIDE: "The capture is like this camera's genuine captures.",
    },
}
_EVEN_ODDS = 0.5
_DOUBTFUL = "It is unclear whether the face is live. Take it again in even light, before a plain background."
_TOO_POOR = "The capture cannot be judged as it is."
_TOO_EARLY = "The video arrived before the prompts could have been followed, so it was made beforehand."
_NO_VIDEO = Finding(None, 1.0, Decision.UNDETERMINED, "challenge", "A challenge needs a video, not a photo.")
_OWN_KINDS = "no attacks but those that this detector was trained with"
_NO_PRESENCE = "An uploaded file cannot prove that anyone was present: only a challenge does."


def examine_liveness(
    case: Case,
    capture: Capture,
    picture: str | None = None,
    *,
    challenge: AnyChallenge | None = None,
    too_early: bool = False,
) -> None:
    """Add a capture's findings to the case. `too_early` says that it cannot have followed the challenge."""
    for name in findings_that_read("capture"):
        if name not in case.detectors:
            continue
        detector = load_detector(case.detectors[name])
        scores = map(detector.score, _judged_frames(capture))
        finding = _over_frames(case, scores, detector.identity, detector.threshold)
        if name == "liveness":
            cues = case.details["cues"] = _cues(case, capture, detector, finding, challenge, too_early)
            finding = fuse(cues)
            case.notes += [_scope(detector), *(() if challenge else (_NO_PRESENCE,))]
            if case.explain and capture.portraits and isinstance(detector, Explainer):
                names = ("live_view", "live_heat_map") if picture else ("face", "heat_map")
                _, *pictures = detector.explain(capture.portraits[0], finding.threshold)
                case.pictures.update(zip(names, pictures, strict=True))
        elif capture.problems:
            finding = _withheld(finding)
        if finding.decision is Decision.UNDETERMINED and finding.reason and not capture.problems:
            case.add_problems(picture, [finding.reason])
        case.findings[name] = finding


def _cues(
    case: Case,
    capture: Capture,
    detector: Detector,
    appearance: Finding,
    challenge: AnyChallenge | None,
    too_early: bool,
) -> dict[str, Finding]:
    cues = {"appearance": _with_reason("appearance", appearance)}
    cues |= _camera_cue(case, capture) | _video_cues(capture.clip, challenge)
    if capture.problems:
        cues = {name: _withheld(cue) for name, cue in cues.items()}
    elif isinstance(detector, AppearanceDetector):
        cues["appearance"] = _unless_doubtful(cues["appearance"], detector, capture)
    if too_early:
        cues["challenge"] = replace(cues["challenge"], score=1.0, decision=Decision.ATTACK, reason=_TOO_EARLY)
    return cues


def _frame_count(capture: Capture) -> int:
    """Few enough that a video is judged faster than it plays, and odd, for the median."""
    length_s = capture.clip.timeline.times_s.max(initial=0) if capture.clip else 0
    return 1 if length_s < 1.5 else 3 if length_s < 6 else 5


def _judged_frames(capture: Capture) -> tuple[Portrait, ...]:
    return capture.portraits[: _frame_count(capture)]


def _over_frames(case: Case, scores: Iterable[float], model: str, threshold: float) -> Finding:
    score = median(known) if (known := list(scores)) else None
    return Finding.at_threshold(score, case.threshold(model, threshold), model, reliable=True)


def _with_reason(cue: str, finding: Finding) -> Finding:
    return replace(finding, reason=_REASONS[cue].get(finding.decision, "No face was seen."))


def _camera_cue(case: Case, capture: Capture) -> dict[str, Finding]:
    if not case.profile.one_class:
        return {}
    try:
        camera = load_camera_model(case.profile.one_class)
    except OutdatedModelError as error:
        return {"unknown_attack": case.outdated("camera", error)}
    scores = map(camera.score, _judged_frames(capture))
    finding = _over_frames(case, scores, camera.card.identity, camera.card.threshold)
    return {"unknown_attack": _with_reason("unknown_attack", finding)}


def _video_cues(clip: Clip | None, challenge: AnyChallenge | None) -> dict[str, Finding]:
    if clip is None:
        return {"challenge": _NO_VIDEO} if challenge else {}
    from bonaface.presentation.challenge import verify_challenge
    from bonaface.presentation.cues import life_signs_cue, motion_cue

    cues = {"motion": motion_cue(clip), "life_signs": life_signs_cue(clip)}
    return cues | ({"challenge": verify_challenge(challenge, clip)} if challenge else {})


def _unless_doubtful(finding: Finding, detector: Detector, capture: Capture) -> Finding:
    """A score may be too low to accuse anyone, but a face that the model takes for a copy must not pass.

    Nor may a video with one frame past the threshold, even a frame too poor to judge: a replay can show its
    bezel for just a moment, or a button over the face.
    """
    if finding.decision is not Decision.BONA_FIDE:
        return finding
    frames = list(dict.fromkeys([*capture.portraits, *capture.clip.portraits])) if capture.clip else []
    scores = map(detector.score, frames[: _frame_count(capture)])
    if (finding.score or 0) >= _EVEN_ODDS or any(score >= finding.threshold for score in scores):
        return replace(finding, decision=Decision.UNDETERMINED, reason=_DOUBTFUL, doubtful=True)
    return finding


def _withheld(cue: Finding) -> Finding:
    """A poor capture keeps its scores, but is neither accused nor passed."""
    if cue.decision is Decision.UNDETERMINED:
        return cue
    return replace(cue, decision=Decision.UNDETERMINED, reason=_TOO_POOR)


def _scope(detector: Detector) -> str:
    kinds = detector.card.tested_on if isinstance(detector, AppearanceDetector) else _OWN_KINDS
    return f"Tested on {kinds}. Good 3D masks may pass. Face swaps and generated video are not detected."
