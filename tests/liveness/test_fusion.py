from dataclasses import replace

import pytest

from bonaface.presentation.fusion import fuse
from bonaface.results import Decision, Finding


def cue(score, threshold=0.5, reason="Why."):
    return replace(Finding.at_threshold(score, threshold, "model", reliable=True), reason=reason)


def test_signs_of_life_and_depth_do_not_outvote_the_appearance():
    fused = fuse({"appearance": cue(0.9, reason="A screen."), "motion": cue(0.0), "life_signs": cue(0.0)})
    assert (fused.decision, fused.score, fused.reason) == (Decision.ATTACK, 0.9, "A screen.")


@pytest.mark.parametrize("name", ["motion", "unknown_attack", "challenge"])
@pytest.mark.parametrize("score", [0.5, 0.7, 1.0])
def test_any_cue_can_accuse_and_the_score_then_reaches_the_threshold(name, score):
    fused = fuse({"appearance": cue(0.1, 0.8), name: cue(score, reason="Flat.")})
    assert (fused.decision, fused.reason) == (Decision.ATTACK, "Flat.")
    assert fused.threshold == 0.8 <= fused.score <= 1


def test_blinking_alone_passes_nobody():
    assert fuse({"appearance": cue(None), "life_signs": cue(0.0)}).decision is Decision.UNDETERMINED


def test_keeping_still_is_no_fault_but_an_unjudged_challenge_is():
    assert fuse({"appearance": cue(0.1), "motion": cue(None)}).decision is Decision.BONA_FIDE
    assert fuse({"appearance": cue(0.1), "challenge": cue(None)}).decision is Decision.UNDETERMINED
