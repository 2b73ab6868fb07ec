"""An aligned face to paint on, and the paints: cloth, grain and light."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face import Framing, Portrait, mesh

CANVAS = Framing(176, 208, eye_distance=46, eye_height=92)
SHAPE = (CANVAS.height, CANVAS.width)
UNIT = CANVAS.eye_distance
ORIGIN = np.array([(CANVAS.width - 1) / 2, CANVAS.eye_height])
ROWS, COLUMNS = np.indices(SHAPE, np.float32)
_SUBPIXEL_BITS = 3


def blank() -> Floats:
    return np.zeros(SHAPE, np.float32)


@dataclass
class Canvas:
    """A face that is being altered, with a record of what now hides it."""

    face: Portrait
    scraps: Sequence[Pixels]
    """Pieces of real clothing."""
    random: np.random.Generator
    pixels: Floats = field(init=False)
    cover: Floats = field(default_factory=blank)
    glare: Floats = field(default_factory=blank)

    def __post_init__(self) -> None:
        self.pixels = self.face.pixels.astype(np.float32)

    @property
    def points(self) -> Points:
        return self.face.points

    @property
    def skin(self) -> Floats:
        """The colour of the cheeks and the nose."""
        x, y = np.clip(self.points[[mesh.LEFT_CHEEK, mesh.RIGHT_CHEEK, 197, 205, 425]], 0, 175).astype(int).T
        return np.asarray(np.median(self.face.pixels[y, x], axis=0), np.float32)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def paint(self, paint: Floats | float, alpha: Floats) -> None:
        self.pixels += (paint - self.pixels) * cv2.merge([alpha] * 3)

    def lay(self, paint: Floats, alpha: Floats, *, hides: bool = True) -> None:
        """Put a solid thing on the face: it casts a shadow, and its edge is a little soft."""
        shadow = np.roll(blur(alpha, self.between(1, 4)), self.random.integers(-1, 5, 2).tolist(), (0, 1))
        self.paint(0, shadow * self.between(0, 0.55))
        self.paint(paint, blur(alpha, self.between(0.3, 1.1)))
        if hides:
            self.cover = np.maximum(self.cover, alpha)

    def grain(self, width: float, height: float | None = None) -> Floats:
        """Smooth noise of about unit strength, with features of this size in pixels."""
        cells = (int(SHAPE[0] / (height or width)) + 2, int(SHAPE[1] / width) + 2)
        return cv2.resize(self.random.standard_normal(cells, np.float32), SHAPE[::-1], None, 0, 0, 2)

    def colour(self) -> Floats:
        """Black, white, surgical blue, the face's own colour, or any."""
        usual = [
            (22, 22, 26),
            (228, 230, 234),
            (150, 195, 222),
            self.skin,
            *self.random.uniform(0, 255, (2, 3)),
        ]
        chosen = np.asarray(usual[self.random.integers(len(usual))]) * self.random.normal(1, 0.04, 3)
        return np.asarray(chosen * self.between(0.7, 1.1), np.float32)

    def cloth(self) -> Floats:
        """Real clothing, or plain, striped or printed cloth, with folds."""
        if self.chance(0.25):
            scrap = self.scraps[int(self.random.integers(len(self.scraps)))]
            scrap = np.rot90(scrap, int(self.random.integers(4)))
            return np.asarray(cv2.resize(scrap, SHAPE[::-1]), np.float32)
        cloth = tinted(1 + self.grain(60, self.between(6, 50)) * self.between(0, 0.1), self.colour())
        if self.chance(0.3):
            size = self.between(2, 14)
            pattern = self.grain(size, size * self.random.choice([1, 1, 30])) > self.between(0, 1.2)
            cloth[pattern] = self.colour()
        return cloth


def tinted(shade: Floats, colour: Floats) -> Floats:
    return cv2.merge([shade * float(channel) for channel in colour])


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (2 * round(2 * sigma) + 1,) * 2, sigma)


def at(*places: tuple[float, float]) -> Points:
    """Pixels, from distances between the eyes to the right of and below the point between them."""
    return np.asarray(ORIGIN + np.array(places) * UNIT)


def rounded(corners: Points, rounds: int = 2) -> Points:
    """A closed outline with its corners cut, by Chaikin's method."""
    for _ in range(rounds):
        following = np.roll(corners, -1, 0)
        corners = np.stack([3 * corners + following, corners + 3 * following], 1).reshape(-1, 2) / 4
    return corners


def oval(centre: Points, width: float, height: float, *, squareness: float = 2) -> Points:
    """The outline of a superellipse with these half axes, in distances between the eyes."""
    turn = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    return np.asarray(centre + np.sign(circle) * np.abs(circle) ** (2 / squareness) * (width, height) * UNIT)


def filled(*outlines: Points) -> Floats:
    mask = np.zeros(SHAPE, np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [_fixed_point(outline)], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return mask.astype(np.float32) / 255


def stroked(*lines: Points, width: float, closed: bool = False) -> Floats:
    mask = np.zeros(SHAPE, np.uint8)
    paths = [_fixed_point(line) for line in lines]
    cv2.polylines(mask, paths, closed, 255, max(round(width), 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    return mask.astype(np.float32) / 255 * min(width, 1)


def _fixed_point(points: Points) -> Points:
    return np.asarray(np.round(points * 2**_SUBPIXEL_BITS), np.int32)
