"""One detector's finding on one input, made just as `check` and `liveness` make it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bonaface.detectors import DetectorSource
from bonaface.errors import InputError
from bonaface.media import PhotoSource
from bonaface.profiles import Profile
from bonaface.results import Finding, Match, Outcome
from bonaface.screening.screener import Screener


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
    result = Screener(profile).run_detector(detector, source, live)
    if result.outcome is Outcome.ERROR:
        raise InputError(" ".join(result.reasons))
    (finding,) = result.findings.values()
    return Judgement(finding, result.outcome, result.reasons, result.cues or {}, result.match)
