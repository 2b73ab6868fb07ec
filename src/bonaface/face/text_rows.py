"""Rows of print around a face, which mark the picture as an identity card or a passport page."""

import math

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face.alignment import resample, similarity, transform
from bonaface.face.detection import Region

# At this size of the face in pixels, a card's letters are about 4 to 16 pixels tall.
_FACE_SIDE = 96
_REACH = (6, 4)
_LEAST_CONTRAST = 0.25
_LEAST_ROWS = 3


def levelled_view(pixels: Pixels, face: Region, face_side: float) -> tuple[Pixels, Floats]:
    """Return as much of the picture as a card with this face could fill, in grey, and the matrix into it."""
    matrix = similarity(face.centre, face.angle, face_side / face.side, (0, 0))
    height, width = pixels.shape[:2]
    corners = transform(np.array([[0, 0], [width, 0], [0, height], [width, height]]), matrix)
    reach = np.array(_REACH) * face_side
    start, end = np.maximum(corners.min(0), -reach), np.minimum(corners.max(0), reach)
    matrix[:, 2] -= start
    across, down = np.maximum(end - start, 1).astype(int).tolist()
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return resample(grey, matrix, (across, down), interpolation=cv2.INTER_LINEAR), matrix


def text_angle(pixels: Pixels, face: Region) -> float | None:
    """Return the tilt, in radians clockwise, of the rows of print around a face, if there are several."""
    grey, _ = levelled_view(pixels, face, _FACE_SIDE)
    ground = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    ink = ((grey < cv2.convertScaleAbs(ground, alpha=1 - _LEAST_CONTRAST)) & (ground > 60)).astype(np.uint8)
    words = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))
    outlines = cv2.findContours(words, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    angles = np.array([angle for outline in outlines if (angle := _row_angle(outline, ink)) is not None])
    if len(angles) < _LEAST_ROWS:
        return None
    usual = float(np.median(angles))
    return face.angle + usual if np.sum(np.abs(angles - usual) < math.radians(5)) >= _LEAST_ROWS else None


def _row_angle(outline: Points, ink: Pixels) -> float | None:
    """The angle of an outline, if it is long, low, solid and made of many strokes."""
    left, top, width, height = cv2.boundingRect(outline)
    if width < 20 or height < 4:
        return None
    _, sides, degrees = cv2.minAreaRect(outline)
    low, long = sorted(sides)
    if not 3 <= low <= 22 or long < 3 * low or cv2.contourArea(outline) < 0.5 * low * long:
        return None
    angle = math.remainder(math.radians(degrees + 90 * (sides[0] < sides[1])), math.pi)
    part = ink[top : top + height, left : left + width]
    strokes = np.count_nonzero(part[:, 1:] > part[:, :-1]) / low
    return angle if abs(angle) < 0.45 and strokes >= max(4, 0.7 * long / low) else None
