"""Warps. Each takes matching points and returns, for every output pixel, where to read each source.

References: Bookstein, "Principal Warps: Thin-Plate Splines and the Decomposition of Deformations", 1989;
Schaefer, McPhail and Warren, "Image Deformation Using Moving Least Squares", 2006 (the affine form).
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats, Points, Size

type Warper = Callable[[Points, Sequence[Points], Size], list[Floats]]

# The smooth warps are solved on a grid of this many cells along the longer side, then interpolated.
_GRID_CELLS = 96
# OpenCV triangulates within made-up corners. Near ones would take the place of triangles at the frame.
_FAR = 2**20


def pixel_grid(size: Size) -> Floats:
    """Height x width x 2: each pixel's own x and y."""
    grid = np.empty((size[1], size[0], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(size[0]), np.arange(size[1])[:, None]
    return grid


def delaunay(target: Points, sources: Sequence[Points], size: Size) -> list[Floats]:
    """One affine map per triangle. The points must enclose the frame."""
    triangles = _triangles(target)
    corners = np.concatenate([target[triangles], np.ones((len(triangles), 3, 1))], axis=2)
    areas = np.abs(np.linalg.det(corners))
    # Edge pixels go to the triangle drawn last, and a sliver's map is wild just outside it.
    order = np.argsort(areas)[np.count_nonzero(areas < 1e-3) :]
    triangles, corners = triangles[order], corners[order]
    owner = np.zeros(size[::-1], np.uint16)
    for number, triangle in enumerate(np.round(target[triangles] * 16).astype(np.int32)):
        cv2.fillConvexPoly(owner, triangle, number, cv2.LINE_8, 4)
    # With points as complex numbers, both coordinates are mapped in one pass.
    owners = owner.astype(np.intp)
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    maps = []
    for source in sources:
        affine = (np.linalg.solve(corners, source[triangles]) @ [1, 1j]).T.astype(np.complex64)
        places = affine[0].take(owners) * x
        places += affine[1].take(owners) * y
        places += affine[2].take(owners)
        maps.append(places.view(np.float32).reshape(*owner.shape, 2))
    return maps


def thin_plate_spline(target: Points, sources: Sequence[Points], size: Size) -> list[Floats]:
    def basis(points: Points) -> Floats:
        squared = _squared_distances(points / max(size), target / max(size)).astype(np.float32)
        return np.column_stack([squared * np.log(squared + 1e-12), points / max(size), np.ones(len(points))])

    count = len(target)
    system = np.zeros((count + 3, count + 3))
    system[:count] = basis(target)
    system[count:, :count] = system[:count, count:].T
    system[range(count), range(count)] += 2e-5  # Closed lips put two points in one place.
    weights = np.linalg.solve(system, np.vstack([_shifts(target, sources), np.zeros((3, 2 * len(sources)))]))
    return _smooth_maps(lambda nodes: basis(nodes) @ weights, size)


def moving_least_squares(target: Points, sources: Sequence[Points], size: Size) -> list[Floats]:
    known = np.column_stack([target / max(size), np.ones(len(target))])
    shifts = _shifts(target, sources)

    def shift_at(nodes: Points) -> Floats:
        squared = _squared_distances(nodes / max(size), known[:, :2]) + 1e-5
        weights = 1 / (squared * squared)
        weights /= weights.sum(1, keepdims=True)
        moments = weights @ (known[:, :, None] * np.hstack([known, shifts])[:, None]).reshape(len(known), -1)
        moments = moments.reshape(len(nodes), 3, -1)
        affine = np.linalg.solve(moments[..., :3] + np.diag([1e-9, 1e-9, 0]), moments[..., 3:])
        at = np.column_stack([nodes / max(size), np.ones(len(nodes))])
        return np.asarray(np.einsum("ni,nij->nj", at, affine))

    return _smooth_maps(shift_at, size)


def _triangles(points: Points) -> NDArray[np.intp]:
    """The numbers of the three points of each Delaunay triangle."""
    plane = cv2.Subdiv2D((-_FAR, -_FAR, 2 * _FAR, 2 * _FAR))
    plane.insert(points.astype(np.float32).tolist())
    corners = np.reshape(plane.getTriangleList(), (-1, 2)) @ [1, 1j]
    places, numbers = np.unique(points.astype(np.float32) @ [1, 1j], return_index=True)
    return np.reshape(numbers[places.searchsorted(corners)], (-1, 3))


def _squared_distances(points: Points, others: Points) -> Floats:
    """A row for each of `points`: |p|^2 - 2 p.q + |q|^2, as one product."""
    rows = np.column_stack([np.square(points).sum(1), -2 * points, np.ones(len(points))])
    squared = rows @ np.column_stack([np.ones(len(others)), others, np.square(others).sum(1)]).T
    return np.asarray(np.maximum(squared, 0, out=squared))


def _shifts(target: Points, sources: Sequence[Points]) -> Floats:
    return np.hstack([source - target for source in sources])


def _smooth_maps(shift_at: Callable[[Points], Floats], size: Size) -> list[Floats]:
    cells = np.maximum(np.round(np.array(size) * _GRID_CELLS / max(size)).astype(int), 2)
    nodes = (pixel_grid((cells[0], cells[1])) + 0.5) * size / cells - 0.5
    shifts = shift_at(nodes.reshape(-1, 2)).astype(np.float32).reshape(cells[1], cells[0], -1, 2)
    grid = pixel_grid(size)
    return [
        grid + cv2.resize(shift, size, interpolation=cv2.INTER_CUBIC) for shift in np.moveaxis(shifts, 2, 0)
    ]


WARPS: dict[str, Warper] = {"delaunay": delaunay, "tps": thin_plate_spline, "mls": moving_least_squares}
