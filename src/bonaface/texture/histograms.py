"""Histograms of texture labels."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats, Pixels
from bonaface.texture.patterns import Kind, Labels, label_count, local_binary_pattern


def grid_histograms(labels: Labels, bins: int, *, grid: tuple[int, int] = (1, 1)) -> Floats:
    """Each label's share in each cell of a grid of (rows, columns), plane by plane, as one flat vector."""
    height, width = labels.shape[-2:]
    if height < grid[0] or width < grid[1]:
        raise ValueError(f"{height} x {width} labels cannot fill a grid of {grid[0]} x {grid[1]}.")
    planes = labels.reshape(-1, height, width)
    rows = np.arange(len(planes))[:, None] * grid[0] + np.arange(height) * grid[0] // height
    slots = rows[..., None] * (grid[1] * bins) + np.arange(width) * grid[1] // width * bins
    slots += planes
    counts = np.bincount(slots.ravel(), minlength=len(planes) * math.prod(grid) * bins).reshape(-1, bins)
    shares: Floats = counts / counts.sum(1, keepdims=True)
    return shares.astype(np.float32).ravel()


def lbp_histograms(
    image: NDArray[Any],
    *,
    points: int = 8,
    radius: float = 1,
    kind: Kind = "uniform",
    grid: tuple[int, int] = (1, 1),
) -> Floats:
    """`grid_histograms` of the LBP labels, leaving out pixels whose circle crosses the image's edge."""
    margin = math.ceil(radius)
    labels = local_binary_pattern(image, points=points, radius=radius, kind=kind)
    return grid_histograms(labels[..., margin:-margin, margin:-margin], label_count(points, kind), grid=grid)


def colour_lbp(pixels: Pixels) -> Floats:
    """The 354 values of uniform LBP(8, 1): 59 shares for each of H, S, V, Y, Cb and Cr.

    References: Boulkenafet, Komulainen and Hadid, "Face anti-spoofing based on color texture analysis",
    ICIP 2015; the baseline of OULU-NPU.
    """
    luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    return lbp_histograms(
        np.stack([*cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)), luma, blue, red])
    )
