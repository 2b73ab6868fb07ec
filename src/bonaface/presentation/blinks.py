"""Blinks, decoded from the eyelids as open and closed states by a linear-chain conditional random field.

References: Sun, Pan, Wu and Lao, "Blinking-Based Live Face Detection Using Conditional Random Fields", 2007.
"""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bonaface.arrays import Floats
from bonaface.json_files import JsonFile
from bonaface.models.card import CARD_FILE, SHIPPED, sha256
from bonaface.results import Blink

_MODEL_FILE = SHIPPED / "blinks" / CARD_FILE

# The chain steps at this rate whatever the video's, so that one model serves every frame rate.
STEPS_PER_SECOND = 30
_CONTEXT_STEPS = 4
_OPEN_EYE_STEPS = 61
_LONGEST_GAP_S = 0.3
_LONGEST_BLINK_S = 1.5
_LEAST_TRAVEL = 0.1


class BlinkModel(JsonFile):
    format_version: Literal[1] = 1
    name: str = "blinks"
    trained_on: str
    licence: str
    weights: tuple[float, ...]
    """How each feature of a step speaks for the closed state."""
    switch_cost: float
    """What a change of state costs. With two states, any other transition term equals a bias."""

    @property
    def identity(self) -> str:
        return f"{self.name}@{sha256(repr((self.weights, self.switch_cost)).encode())[:12]}"


@cache
def shipped_model() -> BlinkModel:
    return BlinkModel.read(_MODEL_FILE)


def find_blinks(times_s: Floats, openness: Floats, model: BlinkModel | None = None) -> tuple[Blink, ...]:
    """Return the blinks in a series of eye openness, which is NaN where the eyelids cannot be seen."""
    model = model or shipped_model()
    seen = ~np.isnan(openness)
    times_s, openness = times_s[seen], openness[seen]
    gaps = np.flatnonzero(np.diff(times_s) > _LONGEST_GAP_S) + 1
    blinks = []
    for times, values in zip(np.split(times_s, gaps), np.split(openness, gaps), strict=True):
        if len(times) < 3:
            continue
        steps, closure = eyelid_closure(times, values)
        closed = most_likely_states(features(closure) @ model.weights, model.switch_cost)
        for first, after in np.flatnonzero(np.diff(closed, prepend=False, append=False)).reshape(-1, 2):
            before = closure[max(first - _CONTEXT_STEPS, 0) : first + 1].min()
            since = closure[after - 1 : after + _CONTEXT_STEPS].min()
            closes_and_opens = closure[first:after].max() - max(before, since) >= _LEAST_TRAVEL
            if closes_and_opens and after - first <= _LONGEST_BLINK_S * STEPS_PER_SECOND:
                start_s, end_s = steps.take([first - 1, after], mode="clip").round(3).tolist()
                blinks.append(Blink(start_s, end_s))
    return tuple(blinks)


def eyelid_closure(times_s: Floats, openness: Floats) -> tuple[Floats, Floats]:
    """Return the chain's times, and at each how far the eyes are shut against their openness around then."""
    steps = (
        times_s[0] + np.arange(round((times_s[-1] - times_s[0]) * STEPS_PER_SECOND) + 1) / STEPS_PER_SECOND
    )
    values = np.interp(steps, times_s, openness)
    around = sliding_window_view(np.pad(values, _OPEN_EYE_STEPS // 2, mode="reflect"), _OPEN_EYE_STEPS)
    # The eyelid model reads some shut eyes as only a third closed, so more than that must count no extra.
    return steps, np.clip(1 - values / np.maximum(np.percentile(around, 75, axis=1), 0.05), 0, 0.3)


def features(closure: Floats) -> Floats:
    """One row per step: the closure before, at and after it, and a constant."""
    context = sliding_window_view(np.pad(closure, _CONTEXT_STEPS, mode="edge"), 2 * _CONTEXT_STEPS + 1)
    return np.column_stack([context, np.ones(len(closure))])


def most_likely_states(evidence: Floats, switch_cost: float) -> Floats:
    """Viterbi's algorithm for two states: True where the best path is in the one that `evidence` favours."""
    # Only the lead of the best closed path over the best open one matters, and a switch bounds that.
    leads = np.empty(len(evidence))
    lead = 0.0
    for step, value in enumerate(evidence):
        lead = leads[step] = min(max(lead, -switch_cost), switch_cost) + value
    states = np.empty(len(evidence), bool)
    closed = lead > 0
    for step in reversed(range(len(evidence))):
        closed = states[step] = bool(leads[step] > (-switch_cost if closed else switch_cost))
    return states
