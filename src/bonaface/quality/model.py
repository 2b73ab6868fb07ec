"""The shipped weights of the learnt quality measures."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from bonaface.models.card import CARD_FILE, SHIPPED, ModelCard
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack
from bonaface.models.runtime import OnnxModel

NETWORK_FILE = "network.onnx"


class QualityCard(ModelCard):
    task: Literal["quality"] = "quality"  # type: ignore[assignment]


@dataclass(frozen=True, slots=True)
class QualityModel:
    network: OnnxModel
    regressions: Arrays
    """For each measure that is read from `shape_features`, their weights and then the bias."""


@cache
def load_model(folder: Path = SHIPPED / "quality") -> QualityModel:
    card = QualityCard.read(folder / CARD_FILE)
    network = OnnxModel(card.weights(folder, NETWORK_FILE), "The quality model")
    return QualityModel(network, unpack(card.weights(folder, ARRAYS_FILE)))
