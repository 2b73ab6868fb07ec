"""A one-class model of a site's own camera, as a folder that a profile names."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.appearance import encoder, one_class
from bonaface.errors import ModelError, OutdatedModelError
from bonaface.face import Portrait
from bonaface.metrics.odds import probability
from bonaface.models.card import CARD_FILE, ModelCard
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack

Features = Literal["network", "colour-lbp"]


class CameraCard(ModelCard):
    method: one_class.Method
    features: Features
    network: str | None
    """The network whose features were learnt, if they were."""
    boundary: float
    """The anomaly that gives a score of 0.5."""


def features_of(kind: Features, portrait: Portrait) -> Floats:
    """Return what a camera's model learns from. The embedding is left out: it tells people apart."""
    return encoder.encode(portrait).texture if kind == "network" else one_class.colour_texture(portrait)


def score_of(anomaly: Floats | float, boundary: float) -> Floats:
    """Each doubling of the error multiplies the odds by 16."""
    return probability(4 * (anomaly - boundary))


@dataclass(frozen=True, slots=True)
class CameraModel:
    card: CameraCard
    arrays: Arrays

    def score(self, portrait: Portrait) -> float:
        try:
            anomaly = one_class.anomaly(self.arrays, features_of(self.card.features, portrait))
        except (KeyError, ValueError) as error:
            raise ModelError(f"The weights of {self.card.identity} do not fit its method.") from error
        if not np.isfinite(anomaly):
            raise ModelError(f"The weights of {self.card.identity} give no number.")
        return float(score_of(anomaly, self.card.boundary))


def load_camera_model(folder: Path) -> CameraModel:
    """Load what `bonaface fit-camera` wrote, or raise `OutdatedModelError` if its network was replaced."""
    card = CameraCard.read(folder / CARD_FILE)
    if card.network not in (None, encoder.IDENTITY):
        raise OutdatedModelError(
            f"The camera's model {card.identity} was fitted to {card.network}, which has been replaced. To "
            "renew it, run 'bonaface fit-camera' again with the same --profile and a new --out."
        )
    return CameraModel(card, _weights(folder, card.model_dump_json()))


@cache
def _weights(folder: Path, card: str) -> Arrays:
    return unpack(CameraCard.model_validate_json(card).weights(folder, ARRAYS_FILE))
