"""Drawing with distance fields. Lengths are in faces: the face is one unit high and centred on (0, 0)."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from bonaface.arrays import Floats


@dataclass(frozen=True, slots=True)
class Canvas:
    """The position of each pixel on some surface, and the chance that decides what is drawn there.

    Images are float32 RGB in [0, 1]. A shape is each pixel's distance to its edge, negative inside.
    """

    x: Floats
    y: Floats
    pixel: float
    rng: np.random.Generator

    @classmethod
    def square(cls, size: int, span: float, rng: np.random.Generator) -> Self:
        steps = np.linspace(-span / 2, span / 2, size, dtype=np.float32)
        x, y = np.meshgrid(steps, steps)
        return cls(x, y, float(span) / size, rng)

    @property
    def size(self) -> int:
        return len(self.x)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def about(self, spread: float) -> float:
        return float(self.rng.normal(0, spread))

    def colour(self, low: float = 0.05, high: float = 0.95, *, tint: float = 0.2) -> Floats:
        return np.clip(self.between(low, high) * np.exp(self.rng.normal(0, tint, 3)), 0, 1).astype(np.float32)

    def moved(self, x: float = 0, y: float = 0, *, angle: float = 0, scale: float = 1) -> Self:
        """The canvas of something that lies at (x, y), turned and enlarged."""
        cosine, sine = math.cos(angle) / scale, math.sin(angle) / scale
        across = cv2.addWeighted(self.x, cosine, self.y, sine, -x * cosine - y * sine)
        down = cv2.addWeighted(self.x, -sine, self.y, cosine, x * sine - y * cosine)
        return replace(self, x=across, y=down, pixel=self.pixel / scale)

    def slanted(self, amount: float, *, bend: float = 0) -> Self:
        """The canvas of a sheet that is seen in perspective and curls."""
        depth = np.maximum(1 + self.about(amount) * self.x + self.about(amount) * self.y, 0.4)
        x, y = self.x / depth, self.y / depth
        return replace(self, x=x + self.about(bend / 2) * y * y, y=y + self.about(bend) * x * x)

    def field(self, cells: int) -> Floats:
        """Smooth noise with about unit spread and this many ups and downs across the canvas."""
        coarse = self.rng.standard_normal((cells, cells), dtype=np.float32)
        return cv2.resize(coarse, (self.size, self.size), interpolation=cv2.INTER_CUBIC)

    def box(self, left: float, top: float, right: float, bottom: float, *, radius: float = 0) -> Floats:
        across = np.abs(self.x - (left + right) / 2) - ((right - left) / 2 - radius)
        down = np.abs(self.y - (top + bottom) / 2) - ((bottom - top) / 2 - radius)
        if not radius:
            return np.asarray(np.maximum(across, down))
        outside = cv2.magnitude(np.maximum(across, 0), np.maximum(down, 0))
        return np.asarray(outside + np.minimum(np.maximum(across, down), 0) - radius)

    def oval(self, x: float, y: float, half_width: float, half_height: float) -> Floats:
        reach = cv2.magnitude((self.x - x) / half_width, (self.y - y) / half_height)
        return np.asarray((reach - 1) * min(half_width, half_height))

    def lettering(self, height: float) -> Floats:
        """The cover of lines of marks that pass for writing of this height."""
        marks = (self.rng.random((48, 160)) < 0.55).astype(np.float32)
        marks[::4] = marks[:, ::3] = 0
        marks *= np.kron(self.rng.random((12, 16)) < 0.6, np.ones((4, 10), np.float32))
        across, down = self.x * (4 / height), self.y * (3 / height)
        return cv2.remap(marks, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def cover(self, shape: Floats, *, softness: float = 0) -> Floats:
        """How much of each pixel a shape covers."""
        return np.clip(0.5 - shape / (1.3 * self.pixel + softness), 0, 1)

    def filled(self, colour: Floats) -> Floats:
        return cv2.merge([np.full_like(self.x, channel) for channel in colour])

    def paint(self, image: Floats, cover: Floats, paint: Floats) -> Floats:
        """Lay a colour or another image over `image`."""
        return cv2.blendLinear(image, self.filled(paint) if paint.ndim == 1 else paint, 1 - cover, cover)


def shade(image: Floats, light: Floats) -> Floats:
    """Multiply each pixel's three channels by one value."""
    return image * cv2.merge([light, light, light])


def blur(image: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def glow(image: Floats) -> Floats:
    """A very wide blur."""
    return cv2.resize(blur(cv2.resize(image, (24, 24), interpolation=cv2.INTER_AREA), 1), image.shape[:2])


def recolour(image: Floats, *, saturation: float, gains: Floats) -> Floats:
    grey = np.tile([0.3, 0.59, 0.11], (3, 1))
    return cv2.transform(image, (saturation * np.eye(3) + (1 - saturation) * grey) * gains[:, None])


def tone(image: Floats, gamma: float) -> Floats:
    toned: Floats = np.clip(image, 1e-4, 1) ** gamma
    return toned
