"""Rough face boxes from BlazeFace.

References: Bazarevsky et al., "BlazeFace: Sub-millisecond Neural Face Detection on Mobile GPUs", 2019.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face.alignment import resample, similarity, turn
from bonaface.models import catalogue
from bonaface.models.runtime import LiteModel
from bonaface.models.store import read_weights

_MAX_FACES_IN_VIEW = 8
# A view whose levels span no more than this shows nothing. Matching a face takes a span of 20.
_BLANK = 8


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """A square of the photo, tilted by `angle` radians."""

    centre: Points
    side: float
    angle: float = 0.0

    def cut(self, pixels: Pixels, size: int) -> tuple[Pixels, Floats]:
        """Return the square at `size` pixels, and the matrix from it back to the photo."""
        matrix = self.matrix(size)
        square = resample(pixels, matrix, (size, size), interpolation=cv2.INTER_LINEAR)
        return square, cv2.invertAffineTransform(matrix)

    def matrix(self, size: int) -> Floats:
        """From the photo to the square at `size` pixels."""
        return similarity(self.centre, self.angle, size / self.side, ((size - 1) / 2, (size - 1) / 2))

    def holds(self, point: Points) -> bool:
        return math.dist(self.centre, point) < self.side / 2


class _BlazeFace:
    def __init__(self, weights: catalogue.Weights, size: int, grids: list[tuple[int, int]]) -> None:
        self._model = LiteModel(read_weights(weights))
        self.size = size
        cells = [(np.indices((n, n))[::-1].reshape(2, -1).T + 0.5) * size / n for n, _ in grids]
        self._anchors = np.concatenate([np.repeat(c, k, 0) for c, (_, k) in zip(cells, grids, strict=True)])

    def __call__(self, pixels: Pixels, view: Region) -> dict[Region, float]:
        """Return the faces in the view with their logits, the surest first."""
        return self.in_square(view.cut(pixels, self.size)[0], view)

    def in_square(self, square: Pixels, view: Region) -> dict[Region, float]:
        """The same, in a view that has been cut already."""
        offsets, logits = self._model(square[None].astype(np.float32) / 127.5 - 1)
        logits = logits.ravel()
        found = np.flatnonzero(logits > -0.5)
        if not found.size:
            return {}
        back = cv2.invertAffineTransform(view.matrix(self.size))
        found = found[np.argsort(-logits[found])]
        boxes = offsets[0, found]
        centres = boxes[:, :2] + self._anchors[found] - 0.5
        faces: dict[Region, float] = {}
        unclaimed = np.ones(len(found), bool)
        while unclaimed.any() and len(faces) < _MAX_FACES_IN_VIEW:
            best = unclaimed.argmax()
            same = unclaimed & (np.hypot(*(centres - centres[best]).T) <= max(boxes[best, 2] / 2, 0))
            box, centre = boxes[same].mean(0), centres[same].mean(0)
            if box[2] > 1:
                angle = view.angle + math.atan2(box[7] - box[5], box[6] - box[4])
                face = Region(back @ [*centre, 1], box[2] * view.side / self.size, angle)
                faces[face] = float(logits[found[best]])
            unclaimed &= ~same
        return faces


@cache
def _near() -> _BlazeFace:
    return _BlazeFace(catalogue.NEAR_FACES, 128, [(16, 2), (8, 6)])


@cache
def _far() -> _BlazeFace:
    return _BlazeFace(catalogue.FAR_FACES, 192, [(48, 1)])


class Search:
    """The search of one picture. Each view is cut once, and then only turned."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self._squares: dict[tuple[object, ...], Pixels] = {}

    def passes(self, degrees: int) -> Iterator[tuple[list[Region], float]]:
        """Look for ever smaller faces that are turned by about 0, 90, 180 or 270 degrees.

        Each pass gives its finds and the smallest side that it is sure to see.
        """
        height, width = self._pixels.shape[:2]
        centre, side = ((width - 1) / 2, (height - 1) / 2), float(max(height, width))
        yield self._in_view(_near(), centre, side, degrees), side / 5
        yield self._in_view(_far(), centre, side, degrees), side / 14
        # A face cut tight needs some room around it to be seen.
        yield self._in_view(_near(), centre, side * 1.7, degrees), side / 14
        for tile in (side / 2.5, side / 6):
            if tile < 192:
                return
            yield self.in_tiles(tile, degrees), tile / 14

    def in_tiles(self, tile: float, degrees: int = 0) -> list[Region]:
        """Look through the picture in overlapping squares of this side. A face may be found in several."""
        centres = product(*(_tile_centres(length, tile) for length in self._pixels.shape[1::-1]))
        return [face for centre in centres for face in self._in_view(_far(), centre, tile, degrees)]

    def _in_view(
        self, detector: _BlazeFace, centre: tuple[float, ...], side: float, degrees: int
    ) -> list[Region]:
        if (key := (detector.size, side, centre)) not in self._squares:
            self._squares[key] = Region(np.array(centre), side).cut(self._pixels, detector.size)[0]
        square = self._squares[key]
        if all(np.ptp(channel) <= _BLANK for channel in cv2.split(square)):  # Most of a scanned sheet is.
            return []
        turned = turn(square, -degrees % 360)
        return list(detector.in_square(turned, Region(np.array(centre), side, math.radians(degrees))))


def surest_way_up(pixels: Pixels, face: Region) -> Region:
    """Detect a face afresh at each quarter turn, and return the surest find, or `face` if there is none."""
    finds: dict[Region, float] = {}
    for quarter in range(4):
        finds |= _near()(pixels, Region(face.centre, face.side * 2, face.angle + quarter * math.pi / 2))
    return max((find for find in finds if face.holds(find.centre)), key=finds.__getitem__, default=face)


def _tile_centres(length: int, tile: float) -> Floats:
    if length <= tile:
        return np.array([length / 2])
    return np.linspace(tile / 2, length - tile / 2, math.ceil((length - tile) / (0.75 * tile)) + 1)
