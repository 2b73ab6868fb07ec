"""What is kept of a video: a few frames, and a few numbers for each of the rest."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Portrait, Pose
from bonaface.presentation.blinks import find_blinks
from bonaface.presentation.motion import Swing
from bonaface.results import Blink

# A turned head hides or distorts the eyelids and the lips.
_READABLE_YAW, _READABLE_PITCH = 25, 40
_USUAL_WITHIN = 20
# Degrees, and eye distances: a deliberate action goes past the first, and has ended below the second.
_TURN = (18, 9)
_OPEN_MOUTH = (0.22, 0.11)
_SHORTEST_ACTION_S = 0.1


@dataclass(frozen=True, eq=False)
class Timeline:
    """One value per frame that was analysed; NaN where it could not be measured."""

    times_s: Floats
    yaw: Floats
    pitch: Floats
    eyes: Floats
    mouth: Floats

    @staticmethod
    def row(time_s: float, portrait: Portrait | None) -> tuple[float, ...]:
        if portrait is None:
            return time_s, math.nan, math.nan, math.nan, math.nan
        yaw, pitch, _ = portrait.pose
        if abs(yaw) > _READABLE_YAW or abs(pitch) > _READABLE_PITCH:
            return time_s, yaw, pitch, math.nan, math.nan
        return time_s, yaw, pitch, sum(portrait.eye_openness) / 2, portrait.mouth_openness

    @cached_property
    def usual_direction(self) -> tuple[float, float]:
        """The yaw and pitch that the head mostly has: a camera is seldom straight in front of it."""
        return _usual(self.yaw, 50), _usual(self.pitch, 50)

    def is_usual(self, pose: Pose) -> bool:
        return math.dist(pose[:2], self.usual_direction) <= _USUAL_WITHIN

    def turns(self, direction: int) -> list[float]:
        """When the head turned to the picture's right (1) or left (-1), from where it mostly faces."""
        return self._onsets(direction * (self.yaw - self.usual_direction[0]), *_TURN)

    def nods(self, direction: int) -> list[float]:
        """When the chin went up (1) or down (-1)."""
        return self._onsets(direction * (self.pitch - self.usual_direction[1]), *_TURN)

    def mouth_openings(self) -> list[float]:
        return self._onsets(self.mouth - _usual(self.mouth, 25), *_OPEN_MOUTH)

    def _onsets(self, values: Floats, start: float, end: float) -> list[float]:
        """The times at which `values` rose past `start` from below `end`, and stayed for a moment."""
        onsets: list[float] = []
        at_rest, since = False, None
        for time_s, value in zip(self.times_s.tolist(), values.tolist(), strict=True):
            if value < end:
                at_rest, since = True, None
            elif at_rest and since is None and value > start:
                since = time_s
            if since is not None and time_s - since >= _SHORTEST_ACTION_S:
                onsets.append(since)
                at_rest, since = False, None
        return onsets


def _usual(values: Floats, percentile: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.percentile(known, percentile)) if len(known) else math.nan


@dataclass(frozen=True, eq=False)
class Clip:
    timeline: Timeline
    portraits: tuple[Portrait, ...] = ()
    """A few good frames, spread over the video, the best first. There are none without a face."""
    swings: tuple[Swing, ...] = ()
    same_person: bool | None = None
    """Whether it is one person throughout. None means that this was not checked."""
    problems: tuple[str, ...] = ()
    """What to change in a retake."""
    doubts: tuple[str, ...] = ()
    """What could not be checked. The cues still hold, but the clip must not pass."""
    rigidity: float | None = None
    """As `RigidityMeter.rigidity`."""

    @cached_property
    def blinks(self) -> tuple[Blink, ...]:
        return find_blinks(self.timeline.times_s, self.timeline.eyes)

    @property
    def suspicions(self) -> tuple[str, ...]:
        """Reasons for an officer to look."""
        return ("The person changes during the video.",) if self.same_person is False else ()
