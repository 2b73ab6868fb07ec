"""Cutting an upright face of a fixed size out of a photo."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face.portrait import Portrait

_MOST_IN_FLOATS = 2**21
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True, slots=True)
class Framing:
    """A crop's size, and where the eyes lie in it: level, centred and `eye_height` from the top."""

    width: int
    height: int
    eye_distance: float
    eye_height: float

    def matrix(self, eyes: Points) -> Floats:
        """The 2 x 3 similarity from a photo with these eye centres to the crop."""
        across = eyes[1] - eyes[0]
        scale = self.eye_distance / math.hypot(*across)
        target = ((self.width - 1) / 2, self.eye_height)
        return similarity(eyes.mean(0), math.atan2(across[1], across[0]), scale, target)


def align(portrait: Portrait, framing: Framing) -> Portrait:
    """Return the portrait cut to `framing`, with its landmarks moved along."""
    matrix = framing.matrix(portrait.eyes)
    pixels = resample(portrait.pixels, matrix, (framing.width, framing.height))
    depth = portrait.landmarks[:, 2] * math.hypot(*matrix[0, :2])
    return Portrait(pixels, np.column_stack([transform(portrait.points, matrix), depth]).astype(np.float32))


def cut(portrait: Portrait, start: Points, end: Points) -> tuple[Portrait, tuple[slice, slice]]:
    """Cut out the box between two corners without resampling. Also return where it lay."""
    (left, top), (right, bottom) = np.maximum([start, end], 0).astype(int)
    place = np.s_[top:bottom, left:right]
    landmarks = portrait.landmarks - np.array([left, top, 0], np.float32)
    return Portrait(np.ascontiguousarray(portrait.pixels[place]), landmarks), place


def turn(pixels: Pixels, degrees: int) -> Pixels:
    """Return the picture turned clockwise by 0, 90, 180 or 270 degrees."""
    return cv2.rotate(pixels, _ROTATIONS[degrees]) if degrees else pixels


def similarity(centre: Points, angle: float, scale: float, target: tuple[float, float]) -> Floats:
    """The matrix that levels a line at `angle` radians, scales, and moves `centre` to `target`."""
    cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
    linear = np.array([[cosine, sine], [-sine, cosine]])
    return np.column_stack([linear, target - linear @ centre])


def fit_similarity(points: Points, places: Points) -> Floats:
    """The 2 x 3 rotation, scaling and shift that brings `points` nearest to `places`."""
    source, target = points @ [1, 1j], places @ [1, 1j]
    centred = source - source.mean()
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform(points: Points, matrix: Floats) -> Points:
    moved: Points = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def resample(
    pixels: Pixels, matrix: Floats, size: tuple[int, int], *, interpolation: int = cv2.INTER_CUBIC
) -> Pixels:
    """Apply a similarity without aliasing. Past the photo's edge, its last pixels repeat."""
    scale = math.hypot(*matrix[0, :2])
    if scale < 0.9:
        pixels, matrix = _shrink_area_in_view(pixels, matrix, size, scale)
    warp = partial(cv2.warpAffine, M=matrix, dsize=size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
    return _in_floats(warp, pixels) if interpolation == cv2.INTER_CUBIC else warp(pixels)


def _in_floats(operation: Callable[[Floats], Floats], pixels: Pixels) -> Pixels:
    """OpenCV's cubic and area filters give the same bytes this way, a fifth sooner on small pictures."""
    if pixels.dtype != np.uint8 or pixels.size > _MOST_IN_FLOATS:
        return operation(pixels)
    values = operation(pixels.astype(np.float32))
    return cv2.convertScaleAbs(cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO, values)[1])


def _shrink_area_in_view(
    pixels: Pixels, matrix: Floats, size: tuple[int, int], scale: float
) -> tuple[Pixels, Floats]:
    corners = np.array([[-2, -2], [size[0] + 2, -2], [-2, size[1] + 2], [size[0] + 2, size[1] + 2]])
    in_view = transform(corners, cv2.invertAffineTransform(matrix))
    limit = np.array(pixels.shape[1::-1])
    start = np.clip(np.floor(in_view.min(0)), 0, limit - 1).astype(int)
    end = np.clip(np.ceil(in_view.max(0)), start + 1, limit).astype(int)
    part = pixels[start[1] : end[1], start[0] : end[0]]
    step = np.ones(2)
    # Halving has a far faster path in OpenCV than any other ratio.
    while scale * step[0] < 0.4 and min(part.shape[:2]) > 1:
        even = part[: part.shape[0] // 2 * 2, : part.shape[1] // 2 * 2]
        part = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        step *= 2
    extent = np.array(part.shape[1::-1])
    small = np.maximum(np.round(extent * min(scale * step[0], 1)), 1).astype(int)
    shrink = partial(cv2.resize, dsize=small.tolist(), interpolation=cv2.INTER_AREA)
    part = shrink(part) if (extent == 2 * small).all() else _in_floats(shrink, part)
    step *= extent / small
    origin = start + (step - 1) / 2
    return part, np.column_stack([matrix[:, :2] * step, transform(origin, matrix)])
