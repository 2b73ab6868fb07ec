"""The appearance cue: a network that looks at one frame's face and its surroundings."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait
from bonaface.face.alignment import resample, similarity
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, ModelCard, Task
from bonaface.models.runtime import OnnxModel

METHOD = "recapture-network"
WEIGHTS_FILE = "network.onnx"
SIZE = 192
SPANS = (1.15, 1.6, 2.2, 3.1)
"""The width of each view, in faces. The closest shows the surface; the widest, an edge or a hand."""
_SHOWN_SIZE = 384
_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class AppearanceCard(ModelCard):
    tested_on: str = "simulated prints, screens, cut-outs and paper masks"
    """The kinds of attack, as results state them."""


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """What the network made of one frame."""

    cells: Floats
    """A grid of logits for each view."""
    features: Floats

    @property
    def score(self) -> float:
        """From the mean of the views' odds, so that an edge that only the widest shows still tells."""
        logits = self.cells.mean((1, 2))
        return float(probability(np.logaddexp.reduce(logits) - np.log(len(logits))))


def view_of(pixels: Pixels, face: Region, span: float) -> Pixels:
    return Region(face.centre, face.side * span, face.angle).cut(pixels, SIZE)[0]


def views_of(portrait: Portrait) -> Pixels:
    face = region_of(portrait.landmarks)
    return np.stack([view_of(portrait.pixels, face, span) for span in SPANS])


class AppearanceDetector:
    task: ClassVar[Task] = "liveness"

    def __init__(self, folder: Path) -> None:
        self.card = AppearanceCard.read(folder / CARD_FILE)
        self.identity = self.card.identity
        self.threshold = self.card.threshold
        self._network = OnnxModel(self.card.weights(folder, WEIGHTS_FILE), self.card.name)

    def read(self, portrait: Portrait) -> Reading:
        return read_views(self._network, views_of(portrait))

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        return self.read(portrait).score

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """The picture is the part of the photo round the face, as it was taken."""
        reading, face = self.read(portrait), region_of(portrait.landmarks)
        reach = face.side * SPANS[-1]
        corners = np.round(face.centre + np.array([[-reach], [reach]]) / 2)
        (left, top), (right, bottom) = np.clip(corners, [[0], [1]], portrait.pixels.shape[1::-1]).astype(int)
        part = portrait.pixels[min(top, bottom - 1) : bottom, min(left, right - 1) : right]
        scale = _SHOWN_SIZE / max(part.shape)
        size = max(round(part.shape[1] * scale), 1), max(round(part.shape[0] * scale), 1)
        shown = resample(part, similarity(np.zeros(2), 0, scale, (0, 0)), size)
        centre = (face.centre - [left, top]) * scale
        to_view = similarity(centre, face.angle, SIZE / (reach * scale), (SIZE / 2, SIZE / 2))
        logits = _overlay(reading.cells, SIZE)
        logits = cv2.warpAffine(logits, to_view, size, flags=_BACKWARDS, borderMode=cv2.BORDER_REPLICATE)
        return reading.score, shown, probability((logits - log_odds(threshold)) / 4)


def read_views(network: OnnxModel, views: Pixels) -> Reading:
    cells, features = network(views.astype(np.float32))
    return Reading(cells, features.mean(0))


def _overlay(cells: Floats, size: int) -> Floats:
    """The mean of the views' logits at each place in the widest view."""
    total, count = np.zeros((2, size, size), np.float32)
    for grid, span in zip(cells, SPANS, strict=True):
        margin = round(size * (1 - span / SPANS[-1]) / 2)
        inside = np.s_[margin : size - margin, margin : size - margin]
        total[inside] += cv2.resize(grid, count[inside].shape, interpolation=cv2.INTER_CUBIC)
        count[inside] += 1
    return cv2.GaussianBlur(total / count, (0, 0), size / 40)
