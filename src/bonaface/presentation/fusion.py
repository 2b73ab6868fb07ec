"""From the cues to one finding."""

from collections.abc import Mapping
from dataclasses import replace

from bonaface.metrics.odds import log_odds, probability
from bonaface.results import Decision, Finding

# These must be bona fide for a pass. The rest can only accuse: a replay blinks and has depth.
_NEEDED = ("appearance", "unknown_attack", "challenge")


def fuse(cues: Mapping[str, Finding]) -> Finding:
    """Any cue can accuse, and none can outvote another.

    The finding is on the scale of `appearance`. Another cue's accusation lifts its score as far past the
    threshold as that cue is past its own.
    """
    appearance = cues["appearance"]
    if accusing := [cue for cue in cues.values() if cue.decision is Decision.ATTACK]:
        score = max(_on_scale_of(appearance, cue) for cue in accusing)
        reason = " ".join(dict.fromkeys(cue.reason for cue in accusing if cue.reason))
        return replace(appearance, score=score, decision=Decision.ATTACK, reason=reason)
    for name in _NEEDED:
        if name in cues and cues[name].decision is Decision.UNDETERMINED:
            return replace(appearance, decision=Decision.UNDETERMINED, reason=cues[name].reason)
    return replace(appearance, reason=None)


def _on_scale_of(appearance: Finding, cue: Finding) -> float:
    assert cue.score is not None
    if cue is appearance:
        return cue.score
    margin = log_odds(cue.score) - log_odds(cue.threshold)
    return max(float(probability(log_odds(appearance.threshold) + margin)), appearance.threshold)
