"""Masks of the parts of a face."""

import math

import cv2
import numpy as np

from bonaface.arrays import Floats, Points
from bonaface.face import mesh

_PARTS = {
    "face": [mesh.OUTLINE],
    "inner": [mesh.LEFT_BROW + mesh.RIGHT_BROW + [9, 346, 434, 431, 199, 211, 214, 117]],
    "eyes": [mesh.LEFT_EYE, mesh.RIGHT_EYE],
    "brows": [[*mesh.LEFT_BROW, 46, 53, 52, 65, 55], [*mesh.RIGHT_BROW, 276, 283, 282, 295, 285]],
    "cheeks": [[117, 119, 203, 207, 187], [346, 348, 423, 427, 411]],
    "nose": [mesh.NOSE_BRIDGE + mesh.NOSTRILS],
    "nostrils": [mesh.NOSTRILS],
    "mouth": [mesh.OUTER_LIPS],
}


def mask_of(
    part: str, points: Points, shape: tuple[int, ...], *, grow: float = 0, feather: float = 0
) -> Floats:
    """1 inside a part of the mesh and 0 outside. `grow` and `feather` are in distances between the eyes."""
    unit = math.dist(points[mesh.LEFT_CORNERS].mean(0), points[mesh.RIGHT_CORNERS].mean(0))
    mask = np.zeros(shape[:2], np.uint8)
    for indices in _PARTS[part]:
        hull = cv2.convexHull(np.round(points[indices]).astype(np.int32))
        cv2.fillConvexPoly(mask, hull, 1)
        if width := round(2 * abs(grow) * unit):
            cv2.polylines(mask, [hull], True, int(grow > 0), width)
    return soften(mask.astype(np.float32), feather * unit) if feather else mask.astype(np.float32)


def soften(values: Floats, sigma: float) -> Floats:
    """Close to a Gaussian blur, at a cost that does not grow with `sigma`."""
    width = 2 * round(sigma * 1.22) + 1
    return cv2.blur(cv2.blur(values, (width, width)), (width, width))
