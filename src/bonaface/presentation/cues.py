"""The findings that only a video gives: motion and life signs."""

from bonaface.presentation import motion
from bonaface.presentation.blinks import shipped_model
from bonaface.presentation.clip import Clip
from bonaface.results import Decision, Finding

_MOTION_MODEL = "plane-fit@2"
_LIFE_THRESHOLD = 0.75


def motion_cue(clip: Clip) -> Finding:
    """Whether the face moves as a flat picture does. A replayed video has depth, and passes this."""
    score = motion.flatness(clip.swings)
    if score is None and (clip.rigidity or 0) >= motion.THRESHOLD and not clip.blinks:
        score = clip.rigidity
        decision, reason = Decision.ATTACK, "The face moves as one rigid piece, and never changes its shape."
    elif score is None:
        decision, reason = Decision.UNDETERMINED, "The face turns too little to tell whether it is flat."
    elif score >= motion.THRESHOLD:
        decision, reason = Decision.ATTACK, "The face moves like a flat picture: the nose does not stand out."
    else:
        decision, reason = Decision.BONA_FIDE, "The face shows depth as it moves."
    return Finding(score, motion.THRESHOLD, decision, _MOTION_MODEL, reason)


def life_signs_cue(clip: Clip) -> Finding:
    """The share of three signs that is missing: blinks, mouth movement and head movement.

    It never accuses, since people do keep still. Nor may it pass a face: a print with eye holes blinks.
    """
    timeline, model = clip.timeline, shipped_model().identity
    if not clip.portraits:
        return Finding(None, _LIFE_THRESHOLD, Decision.UNDETERMINED, model, "No face was seen.")
    counts = {
        "blink": len(clip.blinks),
        "mouth movement": len(timeline.mouth_openings()),
        "head movement": sum(len(timeline.turns(way) + timeline.nods(way)) for way in (-1, 1)),
    }
    seen = [f"{count} {sign}{'s' * (count > 1)}" for sign, count in counts.items() if count]
    if not seen:
        reason = "No blink, mouth movement or head movement was seen."
        return Finding(1.0, _LIFE_THRESHOLD, Decision.UNDETERMINED, model, reason)
    reason = f"Seen: {', '.join(seen)}. A replay or a print with holes can show these too."
    return Finding(1 - len(seen) / len(counts), _LIFE_THRESHOLD, Decision.BONA_FIDE, model, reason)
