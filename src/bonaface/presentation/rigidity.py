"""Does the face move as one flat piece? Skin never does, even on someone who tries to keep still.

Corners all over the face, out to its outline, are followed for a second at a time. What a homography leaves
of their motion is the deformation. Unlike `motion`, this needs no turn: the tremor of a hand is enough.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face import Framing, Portrait, align, mesh
from bonaface.face.alignment import transform
from bonaface.presentation.optical_flow import follow_points, texture_of

_FRAMING = Framing(width=160, height=192, eye_distance=56, eye_height=72)
_STEP_S, _WINDOW_S = 0.09, 1
_LEAST_CORNERS, _LEAST_STEPS = 30, 4
# In eye distances. Paper gives the flow's noise, under 0.002; the stillest people give 0.003.
_LEAST_DEFORMATION = 0.0022
_LEAST_TRAVEL = 0.03


@dataclass(frozen=True, slots=True)
class _Anchor:
    time_s: float
    texture: Pixels
    corners: Points
    in_frame: Floats
    """Where the corners lie in the whole frame."""


class RigidityMeter:
    def __init__(self) -> None:
        self._anchor: _Anchor | None = None
        self._measured_at = -math.inf
        self._steps: list[tuple[float, float]] = []

    def add(self, time_s: float, portrait: Portrait) -> None:
        if time_s - self._measured_at < _STEP_S:
            return
        self._measured_at = time_s
        face = align(portrait, _FRAMING)
        texture, to_frame = texture_of(face.pixels), cv2.invertAffineTransform(_FRAMING.matrix(portrait.eyes))
        if self._anchor and time_s - self._anchor.time_s < _WINDOW_S:
            self._steps.append(_step(self._anchor, texture, to_frame, portrait.eye_distance))
        else:
            corners = _corners(face)
            self._anchor = _Anchor(time_s, texture, corners, transform(corners, to_frame))

    @property
    def rigidity(self) -> float | None:
        """From 0 to 1, and 0.5 or more for a rigid face. None if it moved too little to tell."""
        if len(self._steps) < _LEAST_STEPS:
            return None
        travel, deformation = np.percentile(self._steps, 80, axis=0).tolist()
        return _LEAST_DEFORMATION / (_LEAST_DEFORMATION + deformation) if travel >= _LEAST_TRAVEL else None


def _corners(face: Portrait) -> Points:
    grey = cv2.GaussianBlur(cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY), (0, 0), 0.8)
    inside = cv2.fillPoly(np.zeros_like(grey), [face.points[mesh.OUTLINE].astype(np.int32)], 1)
    corners = cv2.goodFeaturesToTrack(grey, 100, 0.01, 5, mask=cv2.erode(inside, np.ones((7, 7), np.uint8)))
    return np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]


def _step(anchor: _Anchor, texture: Pixels, to_frame: Floats, eye_distance: float) -> tuple[float, float]:
    """Return the travel and the deformation since the anchor. A face that was lost counts as deformed."""
    lost = 0.0, 1.0
    if len(anchor.corners) < _LEAST_CORNERS:
        return lost
    moved, followed = follow_points(anchor.texture, texture, anchor.corners, np.zeros_like(anchor.corners))
    if followed.mean() < 0.9:
        return lost
    start, end = anchor.corners[followed], moved[followed]
    homography, _ = cv2.findHomography(start, end, cv2.LMEDS)
    if homography is None:
        return lost
    left = np.hypot(*(cv2.perspectiveTransform(start[None], homography)[0] - end).T)
    travel = np.hypot(*(transform(end, to_frame) - anchor.in_frame[followed]).T).mean() / eye_distance
    return float(travel), float(np.median(left)) / _FRAMING.eye_distance
