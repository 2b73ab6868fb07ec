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
from bonaface.errors import InputError, OutdatedModelError, UsageError
from bonaface.face import Portrait
from bonaface.face.matcher import DEFAULT_MATCHER, MATCHER_NAMES, Matcher, MatcherSource, load_matcher
from bonaface.face.matcher_card import MATCHER_CARD, MatcherCard
from bonaface.json_files import Fraction, JsonFile
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, SHIPPED, ModelCard, Task, sha256
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack
from bonaface.results import Finding

FUSED = "differential"
SINGLE_PHOTO = "single_photo"
SHIPPED_FOLDER = SHIPPED / FUSED
NAMES = (FUSED, f"{FUSED}-pair", *(f"{FUSED}-{cue}" for cue in CUES))

Term = Literal[
    "distance", "embedding", "demorph", "landmarks", "network", "magnitude", "texture", "svm", "single_photo"
]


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
    matcher_source: MatcherSource
    task: Task = "differential"

    @property
    def matcher(self) -> Matcher:
        """The one that this detector was fitted for."""
        return load_matcher(self.matcher_source)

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
            model = morph.load("morph")
            score = known.score if known and known.model == model.identity else None
            terms[SINGLE_PHOTO] = log_odds(model.score(pair.document.portrait) if score is None else score)
        return float(probability(self.head.margin(terms)))


@cache
def load(name: str = FUSED) -> DifferentialDetector:
    """Return a shipped detector: "differential", or one such as "differential-demorph"."""
    return _read(SHIPPED_FOLDER, name, DEFAULT_MATCHER)


def load_folder(folder: Path, name: str = FUSED) -> DifferentialDetector:
    """Return a detector from a folder written by `bonaface refit`.

    One that was fitted to weights that have since been replaced raises `OutdatedModelError`.
    """
    cards = (folder / CARD_FILE, folder / MATCHER_CARD)
    return _read_once(folder.absolute(), name, *(each.exists() and each.stat().st_mtime_ns for each in cards))


def load_for(matcher: MatcherSource, name: str = FUSED) -> DifferentialDetector:
    """Return the detector that `bonaface refit` fitted beside `matcher`, or else the shipped one."""
    if matcher is None or matcher in MATCHER_NAMES or Path(matcher).is_file():
        return load(name)
    return load_folder(Path(matcher), name)


@cache
def _read_once(folder: Path, name: str, *_changed_at: int) -> DifferentialDetector:
    return _read(folder, name, folder if (folder / MATCHER_CARD).exists() else DEFAULT_MATCHER)


def _read(folder: Path, name: str, matcher: str | Path) -> DifferentialDetector:
    card = DifferentialCard.read(folder / CARD_FILE)
    if name not in card.heads:
        raise UsageError(f"There is no detector '{name}'. Choose from: {', '.join(card.heads)}.")
    head = card.heads[name]
    matcher_folder = SHIPPED / matcher if isinstance(matcher, str) else matcher
    fitted_for = {card.matcher: MatcherCard.read(matcher_folder / MATCHER_CARD).identity}
    if SINGLE_PHOTO in head.weights:
        fitted_for[card.morph_model] = morph.load("morph").identity
    for wanted, present in fitted_for.items():
        if wanted != present:
            raise OutdatedModelError(
                f"The detector '{name}' in {folder} was fitted for {wanted}, but {present} is in use. "
                "To renew it, run 'bonaface refit' again, with that folder as --matcher and as --out."
            )
    digest = sha256(repr((card.identity, fitted_for, head.weights, head.bias)).encode())
    weights = unpack(card.weights(folder, ARRAYS_FILE))
    return DifferentialDetector(f"{name}@{digest[:12]}", head.threshold, head, weights, matcher)
