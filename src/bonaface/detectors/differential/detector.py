"""Differential detectors: each is a weighted sum of cues, and `differential` adds the single-photo score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors import morph
from bonaface.detectors.differential.cues import CUES
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.errors import InputError, ModelError, UsageError
from bonaface.face import Portrait
from bonaface.face.matcher import (
    MATCHER_CARD,
    SHIPPED_MATCHER,
    Matcher,
    MatcherCard,
    identity_of,
    load_matcher,
)
from bonaface.json_files import Fraction, JsonFile
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, ModelCard, Task, sha256
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack
from bonaface.results import Finding

FUSED = "differential"
SINGLE_PHOTO = "single_photo"
NAMES = (FUSED, f"{FUSED}-pair", *(f"{FUSED}-{cue}" for cue in CUES))

Term = Literal["distance", "embedding", "demorph", "landmarks", "network", "single_photo"]


class Head(JsonFile):
    """A logistic regression on cues, with the threshold that was chosen for it."""

    weights: dict[Term, float]
    bias: float
    threshold: Fraction

    def margin(self, terms: Mapping[str, Floats]) -> Floats:
        return np.asarray(self.bias + sum(weight * terms[name] for name, weight in self.weights.items()))


class DifferentialCard(ModelCard):
    """The heads hold only for the matcher and the single-photo model named here."""

    matcher: str
    morph_model: str
    heads: dict[str, Head]


@dataclass(frozen=True, slots=True)
class DifferentialDetector:
    identity: str
    threshold: float
    head: Head
    weights: Arrays
    folder: Path
    task: Task = "differential"

    @property
    def matcher(self) -> Matcher:
        """The one that this detector was fitted for."""
        return load_matcher(self.folder)

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        if live is None:
            raise InputError("A differential detector needs a live photo: fill in the 'live' column.")
        return self.score_pair(Pair(Face(self.matcher, portrait), Face(self.matcher, live)))

    def score_pair(self, pair: Pair, known: Finding | None = None) -> float:
        """`known` is the document's single-photo finding. Only one by the shipped model saves any work."""
        terms: dict[str, Floats] = {
            name: CUES[name](self.weights, pair) for name in self.head.weights if name in CUES
        }
        if SINGLE_PHOTO in self.head.weights:
            model = morph.load()
            score = known.score if known and known.model == model.identity else None
            terms[SINGLE_PHOTO] = log_odds(model.score(pair.document.portrait) if score is None else score)
        return float(probability(self.head.margin(terms)))


def load(name: str = FUSED) -> DifferentialDetector:
    """A shipped detector: "differential", or one such as "differential-demorph"."""
    return load_folder(SHIPPED_MATCHER, name)


def load_folder(folder: Path, name: str = FUSED) -> DifferentialDetector:
    """A detector from a folder written by `bonaface refit`."""
    card = DifferentialCard.read(folder / CARD_FILE)
    if name not in card.heads:
        raise UsageError(f"There is no detector '{name}'. Choose from: {', '.join(card.heads)}.")
    head = card.heads[name]
    fitted_for = {card.matcher: identity_of(MatcherCard.read(folder / MATCHER_CARD).sha256)}
    if SINGLE_PHOTO in head.weights:
        fitted_for[card.morph_model] = morph.load().identity
    for wanted, present in fitted_for.items():
        if wanted != present:
            raise ModelError(
                f"{folder} was fitted for {wanted}, but {present} is in use. Run 'bonaface refit'."
            )
    digest = sha256(repr((card.identity, fitted_for, head.weights, head.bias)).encode())
    weights = _unpacked(card.weights(folder, ARRAYS_FILE))
    return DifferentialDetector(f"{name}@{digest[:12]}", head.threshold, head, weights, folder)


_unpacked = cache(unpack)
