"""The appearance cue: linear probes on the image encoder's features, one for each kind of attack."""

from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.appearance import encoder
from bonaface.detectors.appearance.card import AppearanceCard
from bonaface.errors import ModelError, OutdatedModelError
from bonaface.face import Portrait
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, Task
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack

METHOD = "encoder-probe"
_SHOWN_SIZE = 384


class ProbeCard(AppearanceCard):
    encoder: str
    """The encoder whose features the probes were fitted to."""
    boundary: float
    """The evidence that gives a score of 0.5, from which a capture no longer passes."""


def evidence(probes: Arrays, features: Floats) -> Floats:
    """Return the soft maximum of the probes, for one capture's features or for each row of several."""
    strongest: Floats = np.logaddexp.reduce(features @ probes["weights"].T + probes["biases"], axis=-1)
    return strongest


class ProbeDetector:
    task: ClassVar[Task] = "liveness"

    def __init__(self, folder: Path) -> None:
        self.card = ProbeCard.read(folder / CARD_FILE)
        self.identity, self.threshold = self.card.identity, self.card.threshold
        if self.card.encoder != encoder.IDENTITY:
            raise OutdatedModelError(f"{folder} was fitted to another image encoder. Train it again.")
        self._probes = unpack(self.card.weights(folder, ARRAYS_FILE))
        encoder.load_encoder()

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        try:
            found = evidence(self._probes, encoder.encode(portrait).features)
        except (KeyError, ValueError) as error:
            raise ModelError(f"The weights of {self.identity} do not fit its method.") from error
        if not np.isfinite(found):
            raise ModelError(f"The weights of {self.identity} give no number.")
        return float(probability(float(found) - self.card.boundary))

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """The picture is the part of the photo round the face, as it was taken.

        The heat map shows the patches whose texture speaks most for an attack, and fades as the score falls
        below the threshold. What only the whole picture shows has no place in it.
        """
        score, encoding = self.score(portrait), encoder.encode(portrait)
        embeddings = np.tile(encoding.embedding, (len(encoding.patches), 1))
        found = evidence(self._probes, np.hstack([embeddings, encoding.patches])).reshape(encoder.GRID)
        found = cv2.GaussianBlur(found, (0, 0), 0.8)
        standing_out = (found - found.mean()) / (found.std() + 1e-6) - 1
        margins = 1.5 * standing_out + np.minimum(log_odds(score) - log_odds(threshold), 0)
        scale = _SHOWN_SIZE / max(encoding.view.shape)
        size = max(round(encoding.view.shape[1] * scale), 1), max(round(encoding.view.shape[0] * scale), 1)
        heat_map = probability(cv2.resize(margins, size, interpolation=cv2.INTER_CUBIC))
        return score, cv2.resize(encoding.view, size, interpolation=cv2.INTER_AREA), heat_map
