"""Prompts that are revealed one at a time, each of which ends when it has been done.

A video is read as one sequence of moves, none of which is ever passed over. So whatever a recording made
beforehand shows, it fits at most one of the equally likely series. A blink is no move: nobody can help
blinking, so a recording would get every such prompt for free.
"""

import math
import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from bonaface.presentation.clip import Timeline

LENGTH = 5

# Degrees, and eye distances, from how the face began. The next move can begin below `_AT_REST` of these.
_HEAD, _MOUTH = 18, 0.22
_AT_REST = 0.6
_SHORTEST_MOVE_S = 0.09


class Move(StrEnum):
    """Left and right are the person's own, so in an unmirrored video a left turn goes to the right."""

    TURN_LEFT = "turn_left"
    TURN_RIGHT = "turn_right"
    LOOK_UP = "look_up"
    LOOK_DOWN = "look_down"
    OPEN_MOUTH = "open_mouth"


_TURNS = {Move.TURN_LEFT, Move.TURN_RIGHT}


class Made(NamedTuple):
    move: Move
    start_s: float


class Progress(NamedTuple):
    done: int
    """How many prompts have been followed."""
    strayed: bool
    """Whether the next move was another than its prompt, or began before that was revealed."""


@dataclass(frozen=True, slots=True)
class Series:
    moves: tuple[Move, ...]
    revealed_s: tuple[float, ...] = (0.0,)
    """For each prompt so far, the time of the last frame that had arrived when it was revealed."""

    @property
    def chance(self) -> float:
        """The most that any recording made beforehand can hope for: one in the number of series."""
        return 1 / int(len(Move) ** len(self.moves) - (len(Move) - len(_TURNS)) ** len(self.moves))

    def progress(self, timeline: Timeline) -> Progress:
        made = moves_made(timeline)[: len(self.moves)]
        for number, each in enumerate(made):
            revealed_s = self.revealed_s[number] if number < len(self.revealed_s) else math.inf
            if each.move is not self.moves[number] or each.start_s <= revealed_s:
                return Progress(number, strayed=True)
        return Progress(len(made), strayed=False)


def draw_series() -> Series:
    """Draw evenly from the series that hold a turn to a side, which shows the face's depth."""
    moves: list[Move] = []
    while _TURNS.isdisjoint(moves):
        moves = secrets.SystemRandom().choices(list(Move), k=LENGTH)
    return Series(tuple(moves))


def moves_made(timeline: Timeline) -> list[Made]:
    """Read a timeline whose first frame is at rest. A move is named after what first went far enough."""
    yaw, pitch, mouth = (values - values[0] for values in (timeline.yaw, timeline.pitch, timeline.mouth))
    extents = np.column_stack([yaw / _HEAD, -yaw / _HEAD, pitch / _HEAD, -pitch / _HEAD, mouth / _MOUTH])
    made: list[Made] = []
    moving, since_s, away_since_s = None, 0.0, np.full(len(Move), math.inf)
    for time_s, extent in zip(timeline.times_s.tolist(), extents, strict=True):
        away_since_s[extent < _AT_REST] = math.inf
        away_since_s[(extent >= _AT_REST) & np.isinf(away_since_s)] = time_s
        if moving is not None and extent[moving] < _AT_REST:
            moving = None
        if moving is None and (extent > 1).any():
            moving, since_s = int(np.nanargmax(extent)), time_s
        # One odd frame is no move. A face that is lost after it has been turned far is one.
        is_new = not made or made[-1].start_s != since_s
        if moving is not None and is_new and time_s - away_since_s[moving] >= _SHORTEST_MOVE_S:
            made.append(Made(list(Move)[moving], since_s))
    return made
