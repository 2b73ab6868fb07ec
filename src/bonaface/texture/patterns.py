"""Local binary patterns (LBP).

References: Ojala, Pietikäinen and Mäenpää, "Multiresolution gray-scale and rotation invariant texture
classification with local binary patterns", IEEE TPAMI 24(7), 2002.
"""

import math
from functools import cache
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats

Kind = Literal["plain", "uniform", "rotation_invariant", "rotation_invariant_uniform"]
"""scikit-image calls these "default", "nri_uniform", "ror" and "uniform"."""

type Labels = NDArray[Any]

_MAX_POINTS = 32
_MAX_TABLE_POINTS = 16
# Strips of this many pixels keep the intermediate arrays in the processor's cache.
_STRIP_PIXELS = 2**14


def local_binary_pattern(
    image: NDArray[Any], *, points: int = 8, radius: float = 1, kind: Kind = "plain"
) -> Labels:
    """Label each pixel by which of `points` neighbours on a circle are at least as bright as it.

    `image` is height x width, or a stack of such planes along leading axes. Outside it lie zeros.
    The labels are scikit-image's, ties included, as unsigned integers.
    """
    if image.ndim < 2 or not 1 <= points <= _MAX_POINTS or not radius > 0 or kind not in get_args(Kind):
        raise ValueError(
            f"LBP needs a plane, 1 to {_MAX_POINTS} points, a positive radius and a kind in {get_args(Kind)}."
        )
    codes = np.zeros(image.shape, np.min_scalar_type(2**points - 1))
    margin = math.ceil(radius)
    padded = np.zeros((*image.shape[:-2], *np.add(image.shape[-2:], 2 * margin)), image.dtype)
    padded[..., margin:-margin, margin:-margin] = image
    step = max(_STRIP_PIXELS // max(padded[..., 0, :].size, 1), 8 * margin)
    for top in range(0, image.shape[-2], step):
        strip = padded[..., top : top + step + 2 * margin, :]
        _encode(strip, top, points, radius, codes[..., top : top + step, :])
    if kind == "plain":
        return codes
    return _table(points, kind).take(codes) if points <= _MAX_TABLE_POINTS else _relabel(codes, points, kind)


def label_count(points: int, kind: Kind) -> int:
    """One more than the highest label."""
    counts = {"uniform": points * (points - 1) + 3, "rotation_invariant_uniform": points + 2}
    return counts.get(kind, 1 << points)


def _encode(strip: NDArray[Any], top: int, points: int, radius: float, codes: Labels) -> None:
    margin = math.ceil(radius)
    values = strip.astype(np.float64)
    centre = np.ascontiguousarray(values[..., margin:-margin, margin:-margin])
    for across, neighbours in _circle(points, radius).items():
        column = _shift(values, across, margin, first=0, axis=-1)
        for bit, down in neighbours:
            brighter = _shift(column, down, margin, first=top, axis=-2) >= centre
            codes |= brighter.view(np.uint8) * codes.dtype.type(1 << bit)


@cache
def _circle(points: int, radius: float) -> dict[float, list[tuple[int, float]]]:
    """Each neighbour's bit and vertical offset, grouped by the horizontal offset that they share."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = np.round([radius * np.cos(angles), -radius * np.sin(angles)], 5).T.tolist()
    columns: dict[float, list[tuple[int, float]]] = {}
    for bit, (across, down) in enumerate(offsets):
        columns.setdefault(across, []).append((bit, down))
    return columns


def _shift(values: Floats, offset: float, margin: int, *, first: int, axis: Literal[-1, -2]) -> Floats:
    """Read `values` at `offset` along one axis, interpolating linearly, and drop that axis's margins."""
    size = values.shape[axis] - 2 * margin

    def window(start: int) -> Floats:
        return values[..., start : start + size] if axis == -1 else values[..., start : start + size, :]

    below = margin + math.floor(offset)
    if offset.is_integer():
        return window(below)
    # Taking the weight from each absolute position rounds as scikit-image does, which decides ties.
    position = np.arange(first, first + size) + offset
    weight = (position - np.floor(position)).reshape((size,) if axis == -1 else (size, 1))
    mixed: Floats = window(below) * (1 - weight)
    mixed += window(below + 1) * weight
    return mixed


@cache
def _table(points: int, kind: Kind) -> Labels:
    return _relabel(np.arange(2**points, dtype=np.uint32), points, kind)


def _relabel(codes: Labels, points: int, kind: Kind) -> Labels:
    def rotated(by: int) -> Labels:
        return (codes << by | codes >> (points - by)) & (1 << points) - 1

    count = label_count(points, kind)
    narrow = np.min_scalar_type(count - 1)
    if kind == "rotation_invariant":
        lowest = codes.copy()
        for by in range(1, points):
            np.minimum(lowest, rotated(by), out=lowest)
        return lowest.astype(narrow)
    run_starts = codes & ~rotated(1)
    labels = np.bitwise_count(codes).astype(np.int32)
    if kind == "uniform":
        turn = (points - np.bitwise_count(run_starts - 1).astype(np.int32)) % points
        labels = np.where(run_starts > 0, 1 + (labels - 1) * points + turn, (labels > 0) * (count - 2))
    return np.where(np.bitwise_count(run_starts) <= 1, labels, count - 1).astype(narrow)
