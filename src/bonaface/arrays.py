"""Names for the kinds of array that pass between packages."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown type, so these names document a type rather than enforce it.
type Pixels = NDArray[Any]
"""Height x width x 3, RGB, uint8."""

type Floats = NDArray[Any]
"""Floating-point values of any shape."""

type Points = NDArray[Any]
"""One row per point: x and y in pixels, where (0, 0) is the centre of the top left pixel."""

type Size = tuple[int, int]
"""A picture's width and height."""
