import pytest

from bonaface.results import Finding, Match
from bonaface.screening.outcome import decide


def finding(score, reliable=True):
    return Finding.at_threshold(score, 0.5, "morph@0", reliable=reliable)


@pytest.mark.parametrize(
    ("morph", "problems", "outcome"),
    [
        (finding(0.49), [], "pass"),
        (finding(0.5), [], "review"),
        (finding(0.9), ["Too small."], "review"),
        (finding(0.1), ["Too small."], "retake"),
        (finding(0.9, reliable=False), [], "retake"),
        (finding(0.1, reliable=False), [], "retake"),
        (finding(float("nan")), [], "retake"),
        (finding(None), [], "retake"),
    ],
)
def test_the_gravest_outcome_applies_and_has_a_reason(morph, problems, outcome):
    decided, reasons = decide({"morph": morph}, problems=problems)
    assert decided == outcome
    assert bool(reasons) == (outcome != "pass")


@pytest.mark.parametrize(("same_person", "outcome"), [(True, "pass"), (False, "review"), (None, "retake")])
def test_only_a_match_passes(same_person, outcome):
    assert decide({}, match=Match(0.5, 0.9, same_person, "matcher@0"))[0] == outcome
