"""The shipped single-photo detector: networks that rate each part of the head."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from pydantic import Field

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.morph.explanation import heat_map, rarity, strongest_regions
from bonaface.detectors.morph.view import CELL, FACE_CELLS, HEAD, HEAD_CELLS, RIM_CELLS, network_inputs
from bonaface.errors import UsageError
from bonaface.face import Portrait, align
from bonaface.json_files import Fraction
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, SHIPPED, ModelCard, Task
from bonaface.models.runtime import OnnxModel

METHOD = "patch-networks"

# Retouching spares the hair and ears, so real photos score lower there, and less evidence is needed.
_RIM_BONUS = 1.0
# The logits span about -15 to 30, which would leave most scores too near 0 or 1 to read.
_TEMPERATURE = 4.0


_Side = Annotated[int, Field(ge=CELL, le=1024)]
_Sizes = Annotated[tuple[tuple[_Side, _Side], ...], Field(min_length=1)]


class MorphCard(ModelCard):
    sizes: dict[str, _Sizes] = Field(min_length=1)
    """Each network's file, and the sizes at which it reads the head."""
    doubtful_from: Fraction | None = None
    """A score from here up to the threshold neither passes nor accuses."""
    genuine_scores: tuple[Fraction, ...] = ()
    """The scores of the genuine photos that the threshold was chosen on."""


class MorphDetector:
    task: Task = "morph"

    def __init__(self, card: MorphCard, networks: Mapping[str, bytes]) -> None:
        self.identity, self.threshold = card.identity, card.threshold
        self._networks = [(OnnxModel(networks[file], file), sizes) for file, sizes in card.sizes.items()]
        self._doubtful_from = card.doubtful_from
        self._genuine_scores = sorted(card.genuine_scores)
        # Kept for `describe`, and only for as long as the caller keeps the portrait.
        self._logits_of: WeakKeyDictionary[Portrait, Floats] = WeakKeyDictionary()

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        """Return a value in [0, 1], higher for a morph."""
        return _score(self._read(portrait)[1])

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        """Return the score, the aligned head, and a heat map of the head in which 0.5 is `threshold`."""
        head, logits = self._read(portrait)
        return _score(logits), head, heat_map(_evidence(logits) - log_odds(threshold))

    def doubts(self, score: float, threshold: float) -> bool:
        """Whether a score is too low to accuse at `threshold`, and too high to pass.

        The band moves up with a site's higher threshold, so that calibrating also ends needless retakes.
        """
        if self._doubtful_from is None or score >= threshold:
            return False
        raised = max(log_odds(threshold) - log_odds(self.threshold), 0)
        return bool(log_odds(score) >= log_odds(self._doubtful_from) + raised)

    def describe(self, portrait: Portrait, score: float) -> str:
        """Return sentences for an officer: the regions that weigh most, and how rare such a score is."""
        logits = self._logits_of.get(portrait)
        first, second = strongest_regions(_evidence(self._read(portrait)[1] if logits is None else logits))
        regions = f"The signs are strongest at {first}, then at {second}."
        return f"{regions} {rarity(score, self._genuine_scores)}" if self._genuine_scores else regions

    def _read(self, portrait: Portrait) -> tuple[Pixels, Floats]:
        """The aligned head and a logit for each cell. Each network counts alike, whatever its sizes."""
        head = align(portrait, HEAD).pixels
        logits = np.mean([_map(network, network_inputs(head, sizes)) for network, sizes in self._networks], 0)
        self._logits_of[portrait] = logits
        return head, logits


def _map(network: OnnxModel, batches: list[Floats]) -> Floats:
    maps = [cv2.resize(network(batch)[0][0, 0], HEAD_CELLS.shape[::-1]) for batch in batches]
    return np.asarray(np.mean(maps, 0, float))


def _evidence(logits: Floats) -> Floats:
    """Each cell's log-odds, on the scale of the score's."""
    face, rim = _means(logits)
    # Where the face makes the score, a bonus would only move the peaks to its edge.
    return np.asarray((logits + _RIM_BONUS * (rim > face) * (1 - FACE_CELLS)) / _TEMPERATURE)


def _means(logits: Floats) -> tuple[float, float]:
    """Over the face, and over the rim with its bonus."""
    face, rim = (float(np.average(logits, weights=cells)) for cells in (FACE_CELLS, RIM_CELLS))
    return face, rim + _RIM_BONUS


def _score(logits: Floats) -> float:
    """A spliced morph shows in the face alone, and a whole-frame one most clearly around it."""
    return float(probability(max(_means(logits)) / _TEMPERATURE))


def load_folder(folder: Path) -> MorphDetector:
    card = MorphCard.read(folder / CARD_FILE)
    return MorphDetector(card, {file: card.weights(folder, file) for file in card.sizes})


@cache
def load(name: str) -> MorphDetector:
    if name != "morph":
        raise UsageError(f"There is no detector '{name}'. The single-photo detector is 'morph'.")
    return load_folder(SHIPPED / name)
