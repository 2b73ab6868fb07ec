"""Loading a folder that `bonaface train` wrote. It holds arrays, ONNX and JSON: none of it is run as code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.baselines.classifiers import (
    Network,
    network_view,
    open_classifier,
)
from bonaface.detectors.baselines.demorphing import Demorpher, portraits_of, stored_faces
from bonaface.detectors.baselines.denoiser import DENOISER_FILE, Denoiser
from bonaface.detectors.baselines.methods import ENSEMBLE, METHODS, RESIDUAL_LBP
from bonaface.detectors.baselines.morph_features import wiener_residual_lbp
from bonaface.errors import ModelError, OutdatedModelError, UsageError
from bonaface.face import Portrait
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, ModelCard, Task


class TrainedCard(ModelCard):
    run: str
    """A digest of the data and the settings, by which a finished run is recognised."""
    settings: dict[str, str | float | int | bool | list[str]]
    members: tuple[str, ...] = ()
    """The identity of each of an ensemble's members, which lie in folders named for their methods."""


@dataclass(frozen=True)
class Trained:
    card: TrainedCard
    margin: Callable[[Portrait, Portrait | None], float]

    @property
    def identity(self) -> str:
        return self.card.identity

    @property
    def task(self) -> Task:
        return self.card.task

    @property
    def threshold(self) -> float:
        return self.card.threshold

    def score(self, portrait: Portrait, live: Portrait | None = None) -> float:
        try:
            margin = self.margin(portrait, live)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"The weights of {self.identity} do not fit its method: {error!r}") from error
        if not np.isfinite(margin):
            raise ModelError(f"The weights of {self.identity} give no number.")
        return float(probability(margin))


@dataclass(frozen=True)
class TrainedNetwork(Trained):
    network: Network

    def explain(self, portrait: Portrait, threshold: float) -> tuple[float, Pixels, Floats]:
        view = network_view(portrait)
        margins = self.network.margins(view)
        heat_map = probability(cv2.resize(margins, view.shape[1::-1]) - log_odds(threshold))
        return float(probability(margins.mean())), view, heat_map.astype(np.float32)


@dataclass(frozen=True)
class TrainedDemorpher(Trained):
    demorpher: Demorpher

    def restore(self, portrait: Portrait, live: Portrait) -> Pixels:
        """The face of the photo's other contributor, as the network sees it."""
        restored = self.demorpher.restore(*portraits_of(stored_faces(portrait, live)))
        return cv2.resize(restored.pixels, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)


def load_trained(folder: Path) -> Trained:
    card = TrainedCard.read(folder / CARD_FILE)
    read = partial(card.weights, folder)
    if card.method == ENSEMBLE:
        members = [_member(folder, identity) for identity in card.members]
        weigh = open_classifier("linear-svm", read)
        return Trained(
            card, lambda *faces: weigh(log_odds(np.array([each.score(*faces) for each in members])))
        )
    if card.method not in METHODS:
        raise ModelError(f"{folder} holds a model of the method '{card.method}', which this release lacks.")
    method = METHODS[card.method]
    classifier, features = open_classifier(method.classifier, read), method.features
    if card.method == RESIDUAL_LBP:
        own = DENOISER_FILE in card.files
        features = partial(features, denoiser=Denoiser(read(DENOISER_FILE))) if own else wiener_residual_lbp

    def margin(portrait: Portrait, live: Portrait | None) -> float:
        if method.task != "differential":
            return classifier(features(portrait))
        if live is None:
            raise UsageError(f"{card.method} needs a live photo beside each document photo.")
        return classifier(features(portrait, live))

    if isinstance(classifier, Demorpher):
        if card.settings.get("matcher") != classifier.matcher.identity:
            raise OutdatedModelError(
                f"{folder} was trained with a matcher that has been replaced. Run 'bonaface train' again."
            )
        return TrainedDemorpher(card, margin, classifier)
    return (
        TrainedNetwork(card, margin, classifier) if isinstance(classifier, Network) else Trained(card, margin)
    )


def _member(ensemble: Path, identity: str) -> Trained:
    name = identity.partition("@")[0]
    if name not in METHODS or TrainedCard.read(ensemble / name / CARD_FILE).identity != identity:
        raise ModelError(f"The member {identity} of {ensemble} has been replaced. Train the ensemble again.")
    return load_trained(ensemble / name)
