"""The one place that turns findings into an outcome."""

from collections.abc import Mapping, Sequence

from bonaface.results import Decision, Finding, Match, Outcome

_ATTACK_REASONS = {
    "morph": "The photo shows signs of morphing.",
    "differential": "Compared with the live capture, the photo appears to hold a second person.",
    "liveness": "The capture shows signs of a print, a screen or a mask.",
}
_UNDETERMINED_REASONS = {
    "morph": "The photo could not be judged for morphing. Take it again.",
    "differential": "The photo could not be judged against the live capture. Take it again.",
    "liveness": "The capture could not be judged for liveness. Take it again.",
}


def decide(
    findings: Mapping[str, Finding],
    *,
    match: Match | None = None,
    suspicions: Sequence[str] = (),
    problems: Sequence[str] = (),
) -> tuple[Outcome, tuple[str, ...]]:
    """Return the outcome and its reasons, the gravest first. What cannot be judged never passes.

    `suspicions` are further reasons for an officer to look; `problems` say what to change in a retake.
    """
    for_review = list(suspicions)
    for_retake = list(problems)
    if match is not None and match.same_person is False:
        for_review.insert(0, "The two faces do not match: they appear to be different people.")
    if match is not None and match.same_person is None and not problems:
        for_retake.append("The two faces could not be compared. Take the photos again.")
    for name, finding in findings.items():
        if finding.decision is Decision.ATTACK:
            for_review.append(finding.reason or _ATTACK_REASONS[name])
        elif finding.decision is Decision.UNDETERMINED and not problems:
            for_retake.append(finding.reason or _UNDETERMINED_REASONS[name])
    outcome = Outcome.REVIEW if for_review else Outcome.RETAKE if for_retake else Outcome.PASS
    return outcome, tuple(dict.fromkeys(for_review + for_retake))
