"""468 face landmarks, with the eyelids and irises refined.

References: Kartynnik et al., "Real-time Facial Surface Geometry from Monocular Video on Mobile GPUs", 2019;
Ablavatski et al., "Real-time Pupil Tracking from Monocular Video for Digital Puppetry", 2020.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import mesh
from bonaface.face.alignment import similarity, transform
from bonaface.face.detection import Region
from bonaface.models import catalogue
from bonaface.models.runtime import LiteModel
from bonaface.models.store import read_weights

# The room that each model was trained to see around its subject.
_FACE_MARGIN = 1.5
_EYE_MARGIN = 2.3


class MeshFit(NamedTuple):
    landmarks: Floats
    """468 x 3: x, y and depth in pixels."""
    presence: float
    """The model's logit that this is a face."""


@cache
def _model(weights: catalogue.Weights) -> LiteModel:
    return LiteModel(read_weights(weights))


def fit_mesh(pixels: Pixels, face: Region) -> MeshFit | None:
    """Return the mesh of the face in this region, or None if there is no face."""
    view = Region(face.centre, face.side * _FACE_MARGIN, face.angle)
    square, back = view.cut(pixels, 192)
    marks, presence = _model(catalogue.FACE_MESH)(square[None].astype(np.float32) / 255)
    if presence.item() < 0:
        return None
    marks = marks.reshape(-1, 3)
    landmarks = np.column_stack([transform(marks[:, :2] - 0.5, back), marks[:, 2] * view.side / 192])
    return MeshFit(landmarks, presence.item())


def region_of(landmarks: Floats) -> Region:
    """The upright square that just holds a mesh."""
    across = landmarks[mesh.RIGHT_CORNERS[1]] - landmarks[mesh.LEFT_CORNERS[0]]
    angle = math.atan2(across[1], across[0])
    level = similarity(np.zeros(2), angle, 1, (0, 0))[:, :2]
    outline = landmarks[mesh.OUTLINE, :2] @ level.T
    low, high = outline.min(0), outline.max(0)
    return Region((low + high) / 2 @ level, float((high - low).max()), angle)


def refine_eyes(pixels: Pixels, landmarks: Floats) -> Floats:
    """Return 478 landmarks: the mesh with exact eyelids, then both irises."""
    refined = np.concatenate([landmarks, np.zeros((10, 3))]).astype(np.float32)
    for corners, lids, iris, mirrored in (
        (mesh.LEFT_CORNERS, mesh.LEFT_EYE, mesh.LEFT_IRIS, False),
        (mesh.RIGHT_CORNERS, mesh.RIGHT_EYE, mesh.RIGHT_IRIS, True),
    ):
        first, second = landmarks[corners, :2]
        side = max(math.dist(first, second), 1) * _EYE_MARGIN
        square, back = Region((first + second) / 2, side, math.atan2(*(second - first)[::-1])).cut(pixels, 64)
        # The model knows one eye only; the other is shown to it in a mirror.
        seen = square[:, ::-1] if mirrored else square
        contour, rim = _model(catalogue.IRIS)(seen[None].astype(np.float32) / 255)
        points = np.concatenate([contour.reshape(-1, 3)[: len(lids)], rim.reshape(-1, 3)])[:, :2]
        if mirrored:
            points[:, 0] = 64 - points[:, 0]
        refined[lids + iris, :2] = transform(points - 0.5, back)
        refined[iris, 2] = landmarks[lids, 2].mean()
    return refined
