"""The literature's detectors, as `bonaface train` saves them. Nothing here needs PyTorch."""

from bonaface.detectors.baselines.methods import METHODS, Method
from bonaface.detectors.baselines.trained import TrainedCard, load_trained

__all__ = ["METHODS", "Method", "TrainedCard", "load_trained"]
