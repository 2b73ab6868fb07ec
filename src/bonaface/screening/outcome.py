"""The one place that turns findings into an outcome."""

from collections.abc import Mapping, Sequence

from bonaface.detectors.findings import FINDINGS
from bonaface.results import Decision, Finding, Match, Outcome

_DIFFERENT_PEOPLE = "The two faces do not match: they appear to be different people."
_NOT_COMPARED = "The two faces could not be compared. Take the photos again."


def decide(
    findings: Mapping[str, Finding],
    *,
    match: Match | None = None,
    errors: Sequence[str] = (),
    suspicions: Sequence[str] = (),
    problems: Sequence[str] = (),
) -> tuple[Outcome, tuple[str, ...]]:
    """Return the outcome and its reasons, the gravest first. What cannot be judged never passes.

    `errors` name unreadable inputs, `suspicions` are reasons beside the findings for an officer to look, and
    `problems` say what to change in a retake.
    """
    same_person = match.same_person if match else True
    for_review = [_DIFFERENT_PEOPLE] if same_person is False else []
    for_review += suspicions
    unjudged = [_NOT_COMPARED] if same_person is None else []
    for name, finding in findings.items():
        if finding.decision is Decision.ATTACK:
            for_review += filter(None, (finding.reason or FINDINGS[name].if_attack, finding.detail))
        elif finding.decision is Decision.UNDETERMINED:
            unjudged.append(finding.reason or FINDINGS[name].if_undetermined)
    # Any other reason is also why something went unjudged, and says it better.
    reasons = tuple(dict.fromkeys([*errors, *for_review, *problems] or unjudged))
    if errors:
        return Outcome.ERROR, reasons
    return Outcome.REVIEW if for_review else Outcome.RETAKE if reasons else Outcome.PASS, reasons
