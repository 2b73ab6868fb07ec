"""One detector's finding on one input, made just as `check` and `liveness` make it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from bonaface.detectors import Detector, DetectorSource, load_detector
from bonaface.errors import InputError
from bonaface.face import read_portrait
from bonaface.media import PhotoSource
from bonaface.profiles import Profile
from bonaface.results import Finding, Match, Outcome
from bonaface.screening.capture import examine, read_capture, usable_frames
from bonaface.screening.document import check_portrait
from bonaface.screening.outcome import decide


@dataclass(frozen=True, slots=True)
class Judgement:
    """`outcome` is what this finding and the input's quality lead to, without any other detector."""

    finding: Finding
    outcome: Outcome
    reasons: tuple[str, ...]
    cues: Mapping[str, Finding] = field(default_factory=dict)
    match: Match | None = None


def judge(
    source: PhotoSource, live: PhotoSource | None, detector: DetectorSource, profile: Profile
) -> Judgement:
    """An input that cannot be read raises `InputError`."""
    model = load_detector(detector)
    if model.task == "morph":
        checked = check_portrait(read_portrait(source), profile, detector=detector)
        assert checked.morph
        return Judgement(checked.morph, checked.outcome, checked.reasons)
    if model.task == "differential":
        if live is None:
            raise InputError("The row names no live capture.")
        return _judge_pair(source, live, detector, profile)
    if detector != "liveness":
        return _judge_frames(source, model, profile)
    seen = examine(source, profile).result
    if seen.liveness is None:
        raise InputError(" ".join(seen.reasons))
    return Judgement(seen.liveness, seen.outcome, seen.reasons, seen.cues or {})


def _judge_frames(source: PhotoSource, model: Detector, profile: Profile) -> Judgement:
    frames, quality = usable_frames(read_capture(source, profile)[0])
    score = median(map(model.score, frames)) if frames else None
    problems = list(quality.problems.values())
    threshold = profile.threshold_for(model.identity, model.threshold)
    finding = Finding.at_threshold(score, threshold, model.identity, reliable=not problems)
    return Judgement(finding, *decide({model.task: finding}, problems=problems))


def _judge_pair(
    source: PhotoSource, live: PhotoSource, detector: DetectorSource, profile: Profile
) -> Judgement:
    from bonaface.screening.pair import judge_pair

    document, frames = read_portrait(source), usable_frames(read_capture(live, profile)[0])[0]
    judged = judge_pair(document, frames, detector, profile)
    assert judged.differential
    return Judgement(judged.differential, judged.outcome, judged.reasons, match=judged.match)
