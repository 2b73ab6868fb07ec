"""One detector's finding on one input, made just as `check` and `liveness` make it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bonaface.detectors import DetectorSource, load_detector
from bonaface.errors import InputError
from bonaface.face import read_portrait
from bonaface.media import PhotoSource
from bonaface.profiles import Profile
from bonaface.results import Finding, Match, Outcome
from bonaface.screening.capture import examine, read_capture, usable_frames
from bonaface.screening.document import check_portrait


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
    task = load_detector(detector).task
    if task == "morph":
        checked = check_portrait(read_portrait(source), profile, detector=detector)
        assert checked.morph
        return Judgement(checked.morph, checked.outcome, checked.reasons)
    if task == "differential":
        if live is None:
            raise InputError("The row names no live capture.")
        return _judge_pair(source, live, detector, profile)
    seen = examine(source, profile, detector=detector).result
    if seen.liveness is None:
        raise InputError(" ".join(seen.reasons))
    return Judgement(seen.liveness, seen.outcome, seen.reasons, seen.cues or {})


def _judge_pair(
    source: PhotoSource, live: PhotoSource, detector: DetectorSource, profile: Profile
) -> Judgement:
    from bonaface.screening.pair import judge_pair

    document, frames = read_portrait(source), usable_frames(read_capture(live, profile)[0])[0]
    judged = judge_pair(document, frames, detector, profile)
    assert judged.differential
    return Judgement(judged.differential, judged.outcome, judged.reasons, match=judged.match)
