"""The shipped single-photo detector: networks that rate each part of the head."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.morph.view import CELL, FACE_CELLS, HEAD, HEAD_CELLS, network_inputs
from bonaface.errors import UsageError
from bonaface.face import Portrait, align
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, SHIPPED, ModelCard, Task
from bonaface.models.runtime import OnnxModel

METHOD = "patch-networks"

_RIM_CELLS = HEAD_CELLS - np.minimum(FACE_CELLS, HEAD_CELLS)
# Retouching spares the hair and ears, so real photos score lower there, and less evidence is needed.
_RIM_BONUS = 1.0
# The logits span about -15 to 30, which would leave most scores too near 0 or 1 to read.
_TEMPERATURE = 4.0


_Side = Annotated[int, Field(ge=CELL, le=1024)]
_Sizes = Annotated[tuple[tuple[_Side, _Side], ...], Field(min_length=1)]


class MorphCard(ModelCard):
    sizes: dict[str, _Sizes] = Field(min_length=1)
    """Each network's file, and the sizes at which it reads the head."""


class MorphDetector:
    task: Task = "morph"

    def __init__(self, card: MorphCard, networks: Mapping[str, bytes]) -> None:
        self.identity, self.threshold = card.identity, card.threshold
        self._networks = [(OnnxModel(networks[file], file), sizes) for file, sizes in card.sizes.items()]

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        return _score(self._logits(align(portrait, HEAD).pixels))

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        head = align(portrait, HEAD).pixels
        logits = self._logits(head)
        heat = (probability(logits / _TEMPERATURE - log_odds(threshold)) * HEAD_CELLS).astype(np.float32)
        heat_map = cv2.resize(heat, (HEAD.width, HEAD.height), interpolation=cv2.INTER_CUBIC)
        return _score(logits), head, np.clip(heat_map, 0, 1)

    def _logits(self, head: Pixels) -> Floats:
        """Each network counts alike, however many sizes it reads."""
        return np.asarray(
            np.mean([_map(network, network_inputs(head, sizes)) for network, sizes in self._networks], 0)
        )


def _map(network: OnnxModel, batches: list[Floats]) -> Floats:
    maps = [cv2.resize(network(batch)[0][0, 0], HEAD_CELLS.shape[::-1]) for batch in batches]
    return np.asarray(np.mean(maps, 0, float))


def _score(logits: Floats) -> float:
    """A spliced morph shows in the face alone, and a whole-frame one most clearly around it."""
    face, rim = (np.average(logits, weights=cells) for cells in (FACE_CELLS, _RIM_CELLS))
    return float(probability(max(face, rim + _RIM_BONUS) / _TEMPERATURE))


def load_folder(folder: Path) -> MorphDetector:
    card = MorphCard.read(folder / CARD_FILE)
    return MorphDetector(card, {file: card.weights(folder, file) for file in card.sizes})


@cache
def load(name: str = "morph") -> MorphDetector:
    if name != "morph":
        raise UsageError(f"There is no detector '{name}'. The single-photo detector is 'morph'.")
    return load_folder(SHIPPED / name)
