"""Telling a person from the background."""

from functools import cache

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.models import catalogue
from bonaface.models.runtime import LiteModel
from bonaface.models.store import read_weights

MATTE_SIDE = 256


@cache
def _segmenter() -> LiteModel:
    return LiteModel(read_weights(catalogue.PERSON_MATTE))


def person_matte(pixels: Pixels) -> Floats:
    """Return a square of `MATTE_SIDE` for the whole picture: 1 on the person and 0 behind."""
    small = cv2.resize(pixels, (MATTE_SIDE, MATTE_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(_segmenter()(small[None].astype(np.float32) / 255)[0][0, ..., 0])
