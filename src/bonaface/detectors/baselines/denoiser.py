"""The denoising network whose residual `residual-lbp` describes."""

from functools import cache
from typing import Literal

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.json_files import JsonFile
from bonaface.models.card import SHIPPED, read_checked
from bonaface.models.runtime import OnnxModel

DENOISER_FILE, DENOISER_CARD = "denoiser.onnx", "denoiser.json"


class DenoiserCard(JsonFile):
    format_version: Literal[1] = 1
    sha256: str
    trained_on: str
    licence: str


class Denoiser:
    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx
        self._network = OnnxModel(onnx, DENOISER_FILE)

    def noise(self, pixels: Pixels) -> Floats:
        """What the network would take away from RGB `pixels`, in their shape and units."""
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
        return np.asarray(self._network(batch)[0][0].transpose(1, 2, 0))


@cache
def shipped_denoiser() -> Denoiser:
    """The one that new models learn with. Each keeps a copy, so that replacing this one harms none."""
    folder = SHIPPED / "denoiser"
    digest = DenoiserCard.read(folder / DENOISER_CARD).sha256
    return Denoiser(read_checked(folder / DENOISER_FILE, digest, remedy="Reinstall bonaface."))
