"""What hides the face, and whether it is a photograph of a person at all."""

import cv2
import numpy as np

from bonaface.arrays import Pixels
from bonaface.face import Framing, Portrait, align
from bonaface.quality.model import load_model

VIEW = Framing(128, 160, eye_distance=46, eye_height=68)
OUTPUTS = ("left_eye", "right_eye", "nose", "mouth", "forehead", "face", "glare", "eyes_closed", "likeness")
"""The covered share of six parts, the share under glare, and two probabilities."""

_MIDDLE = np.s_[44:132:2, 30:98:2]
_LEVEL, _MOST_GAIN = 165, 8


def brightened(view: Pixels) -> Pixels:
    """Raise a dark face to a common level, so that the network sees every skin tone and light alike."""
    levels = np.sort(view[_MIDDLE].sum(2), axis=None)
    level = levels[len(levels) * 3 // 4] / 3
    return cv2.convertScaleAbs(view, alpha=float(np.clip(_LEVEL / (level + 1), 1, _MOST_GAIN)))


def visibility(portrait: Portrait) -> dict[str, float]:
    """Return the measures of cover, each from 0 to 1, where 1 is a person's face in plain view."""
    view = brightened(align(portrait, VIEW).pixels)
    outputs = load_model().network(view[None].astype(np.float32))[0][0]
    clear = dict(zip(OUTPUTS, 1 - outputs, strict=True))
    return {
        "human_face": clear["likeness"],
        "eyes_visible": min(clear["left_eye"], clear["right_eye"]),
        "nose_occlusion_prevention": clear["nose"],
        "mouth_occlusion_prevention": clear["mouth"],
        "face_occlusion_prevention": clear["face"],
        "no_head_coverings": clear["forehead"],
        "glare_prevention": clear["glare"],
        "eyes_not_shut": clear["eyes_closed"],
    }
