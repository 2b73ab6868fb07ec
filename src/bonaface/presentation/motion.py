"""Is the face flat? Fit a plane's motion to the optical flow and see what is left at the nose.

A homography is every motion of a plane: translation, rotation, approach and swing. Only swing tells a head
from a picture. It foreshortens both, but it also carries a real nose across the cheeks.

References: Bao, Li, Li and Jiang, "A Liveness Detection Method for Face Recognition Based on Optical Flow
Field", 2009.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bonaface.arrays import Floats, Points
from bonaface.face import Framing, Portrait, align
from bonaface.face.alignment import transform
from bonaface.presentation.optical_flow import follow_points, texture_of

THRESHOLD = 0.5

_FRAMING = Framing(width=128, height=144, eye_distance=48, eye_height=52)
# fmt: off
# The eye corners, brows, cheeks and mouth corners lie near one plane. The nose's tip stands out from it.
_PLANE = [
    33, 133, 362, 263, 70, 105, 107, 300, 334, 336, 111, 118, 340, 347, 230, 450,
    50, 280, 205, 425, 61, 291, 57, 287,
]
_NOSE = [1, 4, 5, 19, 44, 274]
# fmt: on
_ON_PLANE = np.arange(len(_PLANE + _NOSE)) < len(_PLANE)

# The tip stands out by about this many eye distances, so a head that faces the camera to within 45 degrees
# gives at least this much parallax for each unit of foreshortening.
_NOSE_HEIGHT = 1 / 3
_WIDEST_ANGLE = 35
# Less than these may be the flow's noise or a change of expression.
_LEAST_PARALLAX = 0.025
_LEAST_FORESHORTENING = 0.04
_LEAST_SWINGS = 3
_LEAST_CHANGE = 0.015
_ANCHORS = 3


class Swing(NamedTuple):
    """The motion between two frames. Lengths are in eye distances."""

    time_s: float
    foreshortening: float
    """The log of how much more the plane is stretched one way than the other."""
    parallax: float
    """How far the nose moved beyond the plane's motion."""
    misfit: float
    """The same for a typical point of the plane itself."""

    @property
    def size(self) -> float:
        return self.foreshortening + self.parallax / _NOSE_HEIGHT

    @property
    def flatness(self) -> float:
        return self.foreshortening / max(self.size, 1e-9)

    @property
    def telling(self) -> bool:
        if self.flatness < THRESHOLD:
            return self.parallax >= _LEAST_PARALLAX
        return self.foreshortening >= _LEAST_FORESHORTENING and self.misfit < self.foreshortening / 4


def flatness(swings: Sequence[Swing]) -> float | None:
    """From 0 for a head to 1 for a picture, or None if the face moved too little to tell."""
    return float(np.median([swing.flatness for swing in swings])) if len(swings) >= _LEAST_SWINGS else None


@dataclass(frozen=True, slots=True)
class _View:
    time_s: float
    texture: Floats
    points: Points


class SwingMeter:
    """Compares each frame with a few earlier ones, and keeps its largest motion if that is enough to tell."""

    def __init__(self) -> None:
        self.swings: list[Swing] = []
        self._anchors: deque[_View] = deque(maxlen=_ANCHORS)
        self._last_points: Points | None = None

    def add(self, time_s: float, portrait: Portrait) -> None:
        if max(map(abs, portrait.pose[:2])) > _WIDEST_ANGLE:
            return
        points = transform(portrait.points[_PLANE + _NOSE], _FRAMING.matrix(portrait.eyes)).astype(np.float32)
        if self._last_points is not None and _change(self._last_points, points) < _LEAST_CHANGE:
            return
        self._last_points = points
        view = _View(time_s, texture_of(align(portrait, _FRAMING).pixels), points)
        swings = [_measure(anchor, view) for anchor in self._anchors]
        if telling := [swing for swing in swings if swing and swing.telling]:
            self.swings.append(max(telling, key=lambda swing: swing.size))
        if not swings or not swings[-1] or _change(self._anchors[-1].points, points) >= 2 * _LEAST_CHANGE:
            self._anchors.append(view)


def _change(before: Points, after: Points) -> float:
    return float(np.hypot(*(after - before).T).mean()) / _FRAMING.eye_distance


def _measure(before: _View, after: _View) -> Swing | None:
    """None means that the flow could not be followed."""
    moved, followed = _flow(before, after)
    plane, nose = followed & _ON_PLANE, followed & ~_ON_PLANE
    if plane.sum() < len(_PLANE) * 2 / 3 or nose.sum() < len(_NOSE) / 2:
        return None
    centre = before.points[_ON_PLANE].mean(0)
    start, end = ((points - centre) / _FRAMING.eye_distance for points in (before.points, moved))
    fitted = plane
    for _ in range(2):  # The second fit leaves out what moved by itself, such as a brow.
        homography, _ = cv2.findHomography(start[fitted], end[fitted])
        if homography is None:
            return None
        left = end - cv2.perspectiveTransform(start[None], homography)[0]
        misfit = float(np.median(np.hypot(*left[plane].T)))
        fitted = plane & (np.hypot(*left.T) <= 2.5 * misfit)
    stretches = np.linalg.svdvals(homography[:2, :2] - np.outer(homography[:2, 2], homography[2, :2]))
    parallax = math.hypot(*np.median(left[nose], axis=0))
    return Swing(after.time_s, math.log(stretches[0] / max(stretches[1], 1e-9)), parallax, misfit)


def _flow(before: _View, after: _View) -> tuple[Points, Floats]:
    """Where each point went, and whether it could be followed there and back.

    Landmarks only give the first guess: the mesh takes any face for a solid one, and so invents depth.
    """
    start = before.points
    rows = np.column_stack([start, np.ones(len(start))])[_ON_PLANE]
    rough = np.linalg.lstsq(rows, after.points[_ON_PLANE])[0].T
    size = (_FRAMING.width, _FRAMING.height)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    brought_back = cv2.warpAffine(after.texture, rough, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    guess = (transform(after.points, cv2.invertAffineTransform(rough)) - start).astype(np.float32)
    there, followed = follow_points(before.texture, brought_back, start, guess)
    return transform(there, rough), followed
