"""Training the literature's detectors under one protocol."""

from bonaface.training.baselines.run import train
from bonaface.training.baselines.settings import NetworkSettings, Settings

__all__ = ["NetworkSettings", "Settings", "train"]
