"""The shipped single-photo detector: a network that rates each part of the head."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import UsageError
from bonaface.face import Portrait, align
from bonaface.models.card import CARD_FILE, SHIPPED, ModelCard, Task
from bonaface.models.runtime import OnnxModel
from bonaface.morph.view import FACE_CELLS, HEAD, HEAD_CELLS, network_input, pooled, skin_level

METHOD = "patch-resnet"
NETWORK_FILE = "network.onnx"


class MorphDetector:
    task: Task = "morph"

    def __init__(self, card: ModelCard, network: bytes) -> None:
        self.identity, self.threshold = card.identity, card.threshold
        self._network = OnnxModel(network, card.name)

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        return _score(self._logits(align(portrait, HEAD).pixels))

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        head = align(portrait, HEAD).pixels
        logits = self._logits(head)
        odds = np.exp(np.clip(logits, -30, 30)) * (1 - threshold)
        heat = (odds / (odds + threshold) * np.maximum(FACE_CELLS, HEAD_CELLS)).astype(np.float32)
        heat_map = cv2.resize(heat, (HEAD.width, HEAD.height), interpolation=cv2.INTER_CUBIC)
        return _score(logits), head, np.clip(heat_map, 0, 1)

    def _logits(self, head: Pixels) -> Floats:
        return np.asarray(self._network(network_input(head, skin_level(head))[None])[0][0, 0], float)


def _score(logits: Floats) -> float:
    return float(1 / (1 + np.exp(-pooled(logits))))


def load_folder(folder: Path) -> MorphDetector:
    card = ModelCard.read(folder / CARD_FILE)
    return MorphDetector(card, card.weights(folder, NETWORK_FILE))


@cache
def load(name: str = "morph") -> MorphDetector:
    if name != "morph":
        raise UsageError(f"There is no detector '{name}'. The single-photo detector is 'morph'.")
    return load_folder(SHIPPED / name)
