"""Names for the kinds of array that pass between packages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown type, so these names document a type rather than enforce it.
Pixels: TypeAlias = NDArray[Any]
"""Height x width x 3, RGB, uint8."""

Floats: TypeAlias = NDArray[Any]
"""Floating-point values of any shape."""

Points: TypeAlias = NDArray[Any]
"""One row per point: x and y in pixels, where (0, 0) is the centre of the top left pixel."""

Size = tuple[int, int]
"""A picture's width and height."""
