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
_MARGIN = 5
_BLURS = (0.8, 1.6, 3)
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
# The least correlation of a copy, by the scale of detail: fine detail outlasts a change of tone, and coarse
# detail outlasts shrinking and compression.
_COPY_CORRELATIONS = {1.0: 0.98, 1.6: 0.988}


def is_copy(document: Portrait, live: Portrait) -> bool:
    sharper, softer = sorted((_grey_face(document), _grey_face(live)), key=_fineness, reverse=True)
    overlays = (_laid_over(each, softer) for each in (sharper, cv2.flip(sharper, 1)))
    return any(
        _correlation(overlay, softer, scale) >= least
        for overlay in overlays
        for scale, least in _COPY_CORRELATIONS.items()
    )


def _grey_face(portrait: Portrait) -> Floats:
    face = align(portrait, _FACE)
    grey = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # A copy may have been resized out of proportion.
    stretch = _EYES_TO_MOUTH / max(face.points[mesh.UPPER_LIP, 1] - _FACE.eye_height, 1)
    matrix = np.array([[1, 0, 0], [0, stretch, _FACE.eye_height * (1 - stretch)]])
    return cv2.warpAffine(grey, matrix, (_FACE.width, _HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def _detail(grey: Floats, scale: float = 1) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), scale) - cv2.GaussianBlur(grey, (0, 0), 3 * scale))


def _fineness(grey: Floats) -> float:
    detail = _detail(grey)
    return float(cv2.Laplacian(detail, -1).std() / (detail.std() + 1e-6))


def _laid_over(moving: Floats, fixed: Floats) -> Floats:
    """Move one face onto the other as a flat picture."""
    start, everywhere = np.eye(3, dtype=np.float32), np.ones(fixed.shape, np.uint8)
    try:
        _, matrix = cv2.findTransformECC(
            _detail(fixed), _detail(moving), start, cv2.MOTION_HOMOGRAPHY, _ENOUGH, everywhere, 3
        )
    except cv2.error:  # How OpenCV says that the two have nothing in common.
        return moving
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        moving, matrix, fixed.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def _correlation(source: Floats, target: Floats, scale: float) -> float:
    """How well the target's detail follows from the source's, under the best blur and tone curve."""
    blurred = (cv2.GaussianBlur(source, (0, 0), sigma) for sigma in _BLURS)
    faces = (target, source, *blurred, source**2 / 255, 16 * np.sqrt(np.abs(source)))
    wanted, *given = (_detail(face, scale)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].ravel() for face in faces)
    terms = np.column_stack(given)
    unexplained = wanted - terms @ np.linalg.lstsq(terms, wanted)[0]
    return float(np.sqrt(max(1 - (unexplained.var() + 1e-6) / (wanted.var() + 1e-6), 0)))
