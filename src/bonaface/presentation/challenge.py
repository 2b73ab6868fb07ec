"""A random series of prompts, and the check of a video against it.

Each prompt's turn of the video is read as one action at most. So a recording fits at most one of the equally
likely series, whatever is done in it, and that gives the chance that one made beforehand fits.
"""

import secrets
from enum import StrEnum
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bonaface.json_files import JsonFile
from bonaface.presentation import motion
from bonaface.presentation.clip import Clip
from bonaface.presentation.prompts import Series
from bonaface.results import Decision, Finding

_MODEL, _SERIES_MODEL = "challenge@1", "prompts@1"
_PROMPTS = 6
_PROMPT_S = 2.5
_PAUSE_S = (0.5, 1.2)
# Lets a slow answer count, and a recorder that starts a little before the page's clock.
_GRACE_S = 0.5
_LONGEST_ABSENCE_S = 1.5
# One missed prompt is enough to fail.
_THRESHOLD = 0.1


class Action(StrEnum):
    """Left and right are the person's own, so in an unmirrored video a left turn goes to the right."""

    TURN_LEFT = "turn_left"
    TURN_RIGHT = "turn_right"
    BLINK = "blink"
    OPEN_MOUTH = "open_mouth"


_TURNS = {Action.TURN_LEFT, Action.TURN_RIGHT}
_TEXTS = {
    Action.TURN_LEFT: "Turn your head to your left, then back",
    Action.TURN_RIGHT: "Turn your head to your right, then back",
    Action.BLINK: "Blink slowly",
    Action.OPEN_MOUTH: "Open your mouth wide, then close it",
}


class Prompt(JsonFile):
    """Shown from `start_s` to `end_s`, counted from the recording's first frame."""

    action: Action
    start_s: float
    end_s: float

    @property
    def text(self) -> str:
        return _TEXTS[self.action]

    def covers(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s + _GRACE_S


class Challenge(JsonFile):
    format_version: Literal[1] = 1
    prompts: Annotated[tuple[Prompt, ...], Field(min_length=_PROMPTS, max_length=_PROMPTS)]

    @model_validator(mode="after")
    def _is_a_test_of_presence(self) -> Self:
        if not {prompt.action for prompt in self.prompts} >= _TURNS:
            raise ValueError("a challenge has a turn to each side")
        if any(later.start_s < earlier.end_s + _GRACE_S - 1e-6 for earlier, later in pairwise(self.prompts)):
            raise ValueError(f"prompts are in order, at least {_GRACE_S} s apart")
        return self

    @property
    def duration_s(self) -> float:
        return round(self.prompts[-1].end_s + _GRACE_S, 1)

    @property
    def chance(self) -> float:
        """The most that any recording made beforehand can hope for: one in the number of series."""
        actions, length = len(Action), len(self.prompts)
        return 1 / int(actions**length - 2 * (actions - 1) ** length + (actions - 2) ** length)


def issue_challenge() -> Challenge:
    """Draw evenly from the series that hold a turn to each side, with random pauses."""
    random = secrets.SystemRandom()
    actions: list[Action] = []
    while not set(actions) >= _TURNS:
        actions = random.choices(list(Action), k=_PROMPTS)
    prompts, end_s = [], 0.5
    for action in actions:
        start_s = round(end_s + random.uniform(*_PAUSE_S), 1)
        end_s = round(start_s + _PROMPT_S, 1)
        prompts.append(Prompt(action=action, start_s=start_s, end_s=end_s))
    return Challenge(prompts=tuple(prompts))


type AnyChallenge = Challenge | Series
"""Prompts at set times, or prompts that were revealed one at a time."""


class _Performance(NamedTuple):
    missed: list[int]
    """The numbers of the prompts that were not followed, from 1."""
    prompts: list[str]
    depths: list[float | None]
    """The flatness of each part that must show depth."""


def verify_challenge(challenge: AnyChallenge, clip: Clip) -> Finding:
    """Check the actions, their times, depth during the turns, and that it is one person throughout.

    The score is the share of prompts that were missed, or 1 for an attack. A miss asks for a retake.
    """
    if isinstance(challenge, Challenge):
        model, (missed, prompts, depths) = _MODEL, _at_set_times(challenge, clip)
    else:
        model, (missed, prompts, depths) = _SERIES_MODEL, _one_at_a_time(challenge, clip)
    measured = [depth for depth in depths if depth is not None]
    score, decision = len(missed) / len(prompts) or _THRESHOLD, Decision.UNDETERMINED
    if clip.suspicions:
        score, decision, reason = 1.0, Decision.ATTACK, clip.suspicions[0]
    elif measured and min(measured) >= motion.THRESHOLD:
        score, decision, reason = 1.0, Decision.ATTACK, "The face is flat during the turns."
    elif (
        isinstance(challenge, Challenge) and abs(clip.timeline.times_s[-1] - challenge.duration_s) > _PROMPT_S
    ):
        reason = f"The video does not last the challenge's {challenge.duration_s:.0f} seconds. Try again."
    elif _longest_absence_s(clip) > _LONGEST_ABSENCE_S or clip.same_person is None:
        reason = "The face was not in view throughout. Try again, and turn only halfway to the side."
    elif missed:
        text = prompts[missed[0] - 1]
        reason = f'Prompt {missed[0]}, "{text}", was not followed in time, or not alone. Try again.'
    elif len(measured) < len(depths) or max(measured) >= motion.THRESHOLD:
        reason = "The face's depth could not be seen in every turn. Try again, and turn more slowly."
    else:
        score, decision = 0.0, Decision.BONA_FIDE
        reason = (
            "One person followed every prompt in time, with depth in the turns. A recording made beforehand "
            f"fits with a chance of at most 1 in {1 / challenge.chance:,.0f}."
        )
    return Finding(score, _THRESHOLD, decision, model, reason)


def _at_set_times(challenge: Challenge, clip: Clip) -> _Performance:
    done = zip(challenge.prompts, actions_done(challenge, clip), strict=True)
    missed = [number for number, (prompt, action) in enumerate(done, 1) if action != prompt.action]
    depths = [
        motion.flatness([swing for swing in clip.swings if prompt.covers(swing.time_s)])
        for prompt in challenge.prompts
        if prompt.action in _TURNS
    ]
    return _Performance(missed, [prompt.text for prompt in challenge.prompts], depths)


def _one_at_a_time(series: Series, clip: Clip) -> _Performance:
    """A slow link carries too few frames of any one turn, so depth is taken over all the moves."""
    missed = list(range(series.progress(clip.timeline).done + 1, len(series.moves) + 1))
    return _Performance(
        missed, [move.replace("_", " ") for move in series.moves], [motion.flatness(clip.swings)]
    )


def actions_done(challenge: Challenge, clip: Clip) -> list[Action | None]:
    """What was done at each prompt, whatever it asked for. None is nothing, or several things."""
    deliberate = {
        Action.TURN_LEFT: clip.timeline.turns(1),
        Action.TURN_RIGHT: clip.timeline.turns(-1),
        Action.OPEN_MOUTH: clip.timeline.mouth_openings(),
    }
    done: list[Action | None] = []
    for prompt in challenge.prompts:
        seen = [action for action, times in deliberate.items() if any(map(prompt.covers, times))]
        # Nobody can help blinking, so a blink counts only where nothing else was done.
        if not seen and any(prompt.covers(blink.start_s) for blink in clip.blinks):
            seen = [Action.BLINK]
        done.append(seen[0] if len(seen) == 1 else None)
    return done


def _longest_absence_s(clip: Clip) -> float:
    times = clip.timeline.times_s
    return float(np.diff([times[0], *times[~np.isnan(clip.timeline.yaw)], times[-1]]).max())
