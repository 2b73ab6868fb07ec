"""Is a capture merely the document photo again, perhaps cropped, resized, mirrored or recoloured?

References: Evangelidis and Psarakis, "Parametric Image Alignment Using Enhanced Correlation Coefficient
Maximization", 2008.
"""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Framing, Portrait, align, mesh

# Brows to lips, so that no crop cuts into it, and so coarse that compression hardly changes it.
_FACE = Framing(76, 120, eye_distance=48, eye_height=18)
_EYES_TO_MOUTH = 52
_HEIGHT = 88
_BLURS = (0.7, 1.0, 1.4, 2.0, 2.8)
_COPY_CORRELATION = 0.97
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)


def is_copy(document: Portrait, live: Portrait) -> bool:
    return correlation(document, live) >= _COPY_CORRELATION


def correlation(document: Portrait, live: Portrait) -> float:
    """How well one face's shading lies on the other's, at best, when either may be tilted or mirrored."""
    sharper, softer = sorted((_shading(document), _shading(live)), key=_fineness, reverse=True)
    versions = [sharper, *(cv2.GaussianBlur(sharper, (0, 0), sigma) for sigma in _BLURS)]
    as_soft = min(versions, key=lambda each: abs(_fineness(each) - _fineness(softer)))
    return max(_aligned_correlation(as_soft, each) for each in (softer, np.fliplr(softer).copy()))


def _shading(portrait: Portrait) -> Floats:
    face = align(portrait, _FACE)
    grey = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # A copy may have been resized out of proportion.
    stretch = _EYES_TO_MOUTH / max(face.points[mesh.UPPER_LIP, 1] - _FACE.eye_height, 1)
    matrix = np.array([[1, 0, 0], [0, stretch, _FACE.eye_height * (1 - stretch)]])
    level = cv2.warpAffine(grey, matrix, (_FACE.width, _HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 1) - cv2.GaussianBlur(level, (0, 0), 3))


def _fineness(shading: Floats) -> float:
    return float(cv2.Laplacian(shading, -1).std() / (shading.std() + 1e-6))


def _aligned_correlation(first: Floats, second: Floats) -> float:
    start, everywhere = np.eye(3, dtype=np.float32), np.ones(second.shape, np.uint8)
    try:
        return cv2.findTransformECC(first, second, start, cv2.MOTION_HOMOGRAPHY, _ENOUGH, everywhere, 1)[0]
    except cv2.error:  # How OpenCV says that the two have nothing in common.
        return 0.0
