"""Local binary patterns, with labels equal to scikit-image's"""

from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np
from skimage import data, feature

from benchmarks import Row, seconds
from bonaface.texture import Kind, colour_lbp, local_binary_pattern

_CASES: list[tuple[int, int, int, Kind, str]] = [
    (96, 8, 1, "uniform", "nri_uniform"),
    (512, 8, 1, "plain", "default"),
    (512, 8, 1, "uniform", "nri_uniform"),
    (512, 8, 1, "rotation_invariant", "ror"),
    (512, 16, 2, "uniform", "nri_uniform"),
    (512, 24, 3, "rotation_invariant_uniform", "uniform"),
    (3000, 8, 1, "uniform", "nri_uniform"),
]


def run() -> Iterable[Row]:
    for side, points, radius, kind, their_kind in _CASES:
        grey = cv2.resize(data.camera(), (side, side))
        repeats = 3 if side > 1000 else 15
        ours = partial(local_binary_pattern, grey, points=points, radius=radius, kind=kind)
        theirs = partial(feature.local_binary_pattern, grey, points, radius, their_kind)
        job = f"LBP({points}, {radius}), {kind.replace('_', ' ')}, {side} x {side}"
        yield Row(job, seconds(ours, repeats=repeats), "scikit-image", seconds(theirs, repeats=repeats), 2)
    face = cv2.resize(data.astronaut(), (96, 96))
    timings = [seconds(partial(function, face), repeats=50) for function in (colour_lbp, _their_colour_lbp)]
    yield Row("Colour LBP histogram, 96 x 96", timings[0], "scikit-image", timings[1], 2)


def _their_colour_lbp(pixels: np.ndarray) -> np.ndarray:
    spaces = (cv2.cvtColor(pixels, code) for code in (cv2.COLOR_RGB2HSV_FULL, cv2.COLOR_RGB2YCrCb))
    planes = (plane for space in spaces for plane in cv2.split(space))
    labels = (feature.local_binary_pattern(plane, 8, 1, "nri_uniform")[1:-1, 1:-1] for plane in planes)
    return np.concatenate(
        [np.bincount(each.astype(int).ravel(), minlength=59) / each.size for each in labels]
    )
