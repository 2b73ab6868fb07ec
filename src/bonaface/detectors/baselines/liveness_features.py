"""The engineered features of the published liveness detectors. `methods` gives each one's source."""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.appearance.one_class import FACE
from bonaface.face import Framing, Portrait, align
from bonaface.texture import lbp_histograms
from bonaface.texture.residuals import cells, log_spectrum

_SIDE, _RINGS, _DIRECTIONS = 128, 12, 4
_SPECTRUM_FACE = Framing(_SIDE, _SIDE, eye_distance=56, eye_height=40)


def skin_texture(portrait: Portrait) -> Floats:
    """LBP at three scales, its difference between red and green, and three moments of each colour block."""
    pixels = align(portrait, FACE).pixels
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scales = [
        lbp_histograms(grey, points=points, radius=radius) for points, radius in ((8, 1), (8, 2), (16, 2))
    ]
    deviation = np.abs(lbp_histograms(pixels[..., 0]) - lbp_histograms(pixels[..., 1]))
    blocks = np.concatenate([cells(plane, 3) for plane in cv2.split(pixels)]).astype(np.float32)
    centred = blocks - blocks.mean((1, 2), keepdims=True)
    moments = [blocks.mean((1, 2)), blocks.std((1, 2)), np.cbrt((centred * centred * centred).mean((1, 2)))]
    return np.concatenate([*scales, deviation, *moments])


def fourier_spectrum(portrait: Portrait) -> Floats:
    """The log spectrum by frequency and direction. A copy loses fine detail, and a screen adds stripes."""
    planes = np.moveaxis(cv2.cvtColor(align(portrait, _SPECTRUM_FACE).pixels, cv2.COLOR_RGB2YCrCb), -1, 0)
    # Dividing by the face's contrast makes the spectrum the same in bright and in dim light.
    centred = (planes - planes.mean((1, 2), keepdims=True)) * (50 / (planes[0].std() + 1))
    spectra = log_spectrum(centred * np.outer(*[np.hanning(_SIDE)] * 2))
    down, across = np.meshgrid(np.arange(_SIDE) - _SIDE // 2, np.arange(_SIDE // 2 + 1), indexing="ij")
    ring = np.minimum(np.hypot(down, across) * (2 * _RINGS / _SIDE), _RINGS - 1).astype(int)
    direction = np.round(np.arctan2(down, across) * _DIRECTIONS / np.pi).astype(int) % _DIRECTIONS
    band = (ring * _DIRECTIONS + direction).ravel()
    return np.concatenate([np.bincount(band, each.ravel()) / np.bincount(band) for each in spectra])
