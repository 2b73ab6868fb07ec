"""The features from which a smile, parted lips and a squeezed photo are told."""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Portrait, mesh
from bonaface.face.alignment import resample, similarity

_LEFT = [61, 40, 37, 91, 84, 78, 81, 178, 129, 205, 207, 212, 50, 145, 159, 172, 234, 33, 133, 105, 54]
_RIGHT = [
    291,
    270,
    267,
    321,
    314,
    308,
    311,
    402,
    358,
    425,
    427,
    432,
    280,
    374,
    386,
    397,
    454,
    263,
    362,
    334,
    284,
]
_MIDDLE = [0, mesh.LOWER_LIP, 17, mesh.NOSE_BASE, mesh.CHIN, mesh.FOREHEAD]
_PATCH, _EYE_DISTANCE, _CELL = (64, 48), 40, 8

SHAPE_FEATURES = 2 * len(_LEFT) + len(_MIDDLE)
"""How many of the features come from the landmarks."""


def shape_features(face: Portrait) -> Floats:
    """Return the face's shape and the direction of the edges around its mouth, alike for a mirror image."""
    return np.concatenate([_shape(face), _edges(face)])


def _shape(face: Portrait) -> Floats:
    shape = face.frontal_points - face.frontal_points[mesh.UPPER_LIP]
    sides = (shape[_RIGHT] + shape[_LEFT] * (-1, 1)) / 2
    return np.concatenate([sides.ravel(), shape[_MIDDLE, 1]])


def _edges(face: Portrait) -> Floats:
    width, height = _PATCH
    centre = face.points[[*mesh.MOUTH_CORNERS, mesh.UPPER_LIP, mesh.LOWER_LIP]].mean(0)
    scale = _EYE_DISTANCE / face.eye_distance
    matrix = similarity(centre, np.radians(face.pose.roll), scale, ((width - 1) / 2, height * 0.58))
    grey = cv2.cvtColor(resample(face.pixels, matrix, _PATCH), cv2.COLOR_RGB2GRAY).astype(np.float32)
    cells = []
    for view in (grey, grey[:, ::-1]):
        down, right = np.gradient(np.log(view + 20))
        rises = [
            np.maximum(right * np.cos(turn) + down * np.sin(turn), 0) for turn in np.arange(8) * np.pi / 4
        ]
        cells.append(np.reshape(rises, (8, height // _CELL, _CELL, width // _CELL, _CELL)).mean((2, 4)))
    half = np.sum(cells, axis=0)[..., : width // _CELL // 2].ravel()
    return np.asarray(np.sqrt(half / (half.mean() + 1e-6)))
