"""Model folders of the method `recapture-network`: a tuned network that sees four views of a face."""

from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.appearance.card import AppearanceCard
from bonaface.face import Portrait
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, Task
from bonaface.models.runtime import OnnxModel

METHOD = "recapture-network"
_WEIGHTS_FILE = "network.onnx"
_SIZE, _SHOWN_SIZE = 192, 384
_SPANS = (1.15, 1.6, 2.2, 3.1)
"""The width of each view, in faces. The closest shows the surface; the widest, an edge or a hand."""


class NetworkDetector:
    task: ClassVar[Task] = "liveness"

    def __init__(self, folder: Path) -> None:
        self.card = AppearanceCard.read(folder / CARD_FILE)
        self.identity, self.threshold = self.card.identity, self.card.threshold
        self._network = OnnxModel(self.card.weights(folder, _WEIGHTS_FILE), self.card.name)

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        return _score_of(self._logits(portrait))

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """The picture is the widest view, and the heat map the mean of the views' logits at each place."""
        logits = self._logits(portrait)
        total, count = np.zeros((2, _SHOWN_SIZE, _SHOWN_SIZE), np.float32)
        for grid, span in zip(logits, _SPANS, strict=True):
            margin = round(_SHOWN_SIZE * (1 - span / _SPANS[-1]) / 2)
            inside = np.s_[margin : _SHOWN_SIZE - margin, margin : _SHOWN_SIZE - margin]
            total[inside] += cv2.resize(grid, count[inside].shape, interpolation=cv2.INTER_CUBIC)
            count[inside] += 1
        margins = cv2.GaussianBlur(total / count, (0, 0), _SHOWN_SIZE / 40) - log_odds(threshold)
        return _score_of(logits), _view(portrait, _SPANS[-1], _SHOWN_SIZE), probability(margins / 4)

    def _logits(self, portrait: Portrait) -> Floats:
        """A grid of logits for each view."""
        return self._network(np.stack([_view(portrait, span, _SIZE) for span in _SPANS]).astype(np.float32))[
            0
        ]


def _view(portrait: Portrait, span: float, size: int) -> Pixels:
    face = region_of(portrait.landmarks)
    return Region(face.centre, face.side * span, face.angle).cut(portrait.pixels, size)[0]


def _score_of(logits: Floats) -> float:
    """The mean of the views' odds, so that an edge that only the widest shows still tells."""
    return float(probability(np.logaddexp.reduce(logits.mean((1, 2))) - np.log(len(logits))))
