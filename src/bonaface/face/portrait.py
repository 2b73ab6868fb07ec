"""A photo with its main face, analysed once."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face import mesh

# The mesh of a level head leans by this much between forehead and chin.
_LEVEL_PITCH = -5.0


class Pose(NamedTuple):
    """Degrees. Positive is the nose to the picture's right, the chin up, and a clockwise tilt."""

    yaw: float
    pitch: float
    roll: float


@dataclass(frozen=True, eq=False, repr=False)
class Portrait:
    pixels: Pixels
    landmarks: Floats
    """478 x 3: x, y and depth in pixels, numbered as in `mesh`."""
    other_faces: int = 0
    """How many other faces in the photo are of comparable size."""
    reduction: int = 1
    """How many pixels of the file lie along one of `pixels`."""
    turned: int = 0
    """Degrees clockwise (0, 90, 180 or 270) by which the picture was turned to make `pixels` upright."""

    presence: float = 0.0
    """The mesh's logit that this is a face: about 25 for a clear one, and 0 where it is unknown."""
    card_tilt: float | None = None
    """Degrees clockwise by which the card that bears this portrait is tilted. None without a card."""

    @property
    def points(self) -> Points:
        return self.landmarks[:, :2]

    @cached_property
    def eyes(self) -> Points:
        """The eye centres, each midway between its corners; the picture's left first."""
        return np.stack([self.points[mesh.LEFT_CORNERS].mean(0), self.points[mesh.RIGHT_CORNERS].mean(0)])

    @property
    def eye_distance(self) -> float:
        return math.dist(*self.eyes)

    @property
    def box(self) -> Floats:
        """Left, top, right and bottom of the landmarks."""
        axes = np.ascontiguousarray(self.points.T)  # NumPy is slow to reduce many short rows.
        return np.concatenate([axes.min(1), axes.max(1)])

    @cached_property
    def pose(self) -> Pose:
        marks = self.landmarks
        across = (marks[[263, 362, 291, mesh.RIGHT_EDGE]] - marks[[33, 133, 61, mesh.LEFT_EDGE]]).sum(0)
        down = marks[mesh.CHIN] - marks[mesh.FOREHEAD]
        roll = math.atan2(across[1], across[0])
        yaw = math.atan2(across[2], math.hypot(across[0], across[1]))
        away = np.cross(across, down)
        upright = away[1] * math.cos(roll) - away[0] * math.sin(roll)
        pitch = math.asin(upright / np.linalg.norm(away))
        return Pose(math.degrees(yaw), math.degrees(pitch) - _LEVEL_PITCH, math.degrees(roll))

    @cached_property
    def frontal_points(self) -> Points:
        """The landmarks as seen from straight ahead, in distances between the eyes."""
        marks = self.landmarks
        across = marks[mesh.RIGHT_CORNERS].mean(0) - marks[mesh.LEFT_CORNERS].mean(0)
        down = marks[mesh.CHIN] - marks[mesh.FOREHEAD]
        down = down - across * (down @ across) / (across @ across)
        axes = np.column_stack([across / np.linalg.norm(across), down / np.linalg.norm(down)])
        return np.asarray(marks @ axes / np.linalg.norm(across))

    @property
    def eye_openness(self) -> tuple[float, float]:
        """The gap between each eye's lids over its width."""
        left, right = (self.points[eye] for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE))
        return _openness(left), _openness(right)

    @property
    def mouth_openness(self) -> float:
        """The gap between the lips over the distance between the eyes."""
        return math.dist(self.points[mesh.UPPER_LIP], self.points[mesh.LOWER_LIP]) / self.eye_distance


def _openness(eye: Points) -> float:
    return math.dist(eye[3:6].mean(0), eye[11:14].mean(0)) / math.dist(eye[0], eye[8])
