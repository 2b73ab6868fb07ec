"""The engineered features of the published liveness detectors. `methods` gives each one's source."""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.appearance.one_class import FACE
from bonaface.face import Portrait, align
from bonaface.texture import lbp_histograms
from bonaface.texture.residuals import cells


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
