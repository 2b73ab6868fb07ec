"""The two pictures of a trial. Morphs and their baseline counterparts go through the same steps."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps

from bonaface.arrays import Pixels
from bonaface.face import Framing, Portrait, align
from bonaface.face.regions import mask_of
from bonaface.synthesis import Recipe, morph
from bonaface.synthesis.retouching import sharpen

_FRAMING = Framing(width=480, height=540, eye_distance=120, eye_height=210)
_GROUND = (128, 128, 128)
# Matched colour would lean the morph to the first face. Refining stands in for retouching by hand.
_EVEN_MORPH = Recipe(splice="none", match_colour=False, refine=True)


def unedited(portrait: Portrait) -> Pixels:
    """The whole photo, fitted into the frame that all pictures share."""
    size = (_FRAMING.width, _FRAMING.height)
    return np.asarray(ImageOps.pad(Image.fromarray(portrait.pixels), size, color=_GROUND))


def inner_face(portraits: Sequence[Portrait]) -> Pixels:
    """One face, or the 50/50 morph of two, from brows to chin and sharpened."""
    faces = [align(portrait, _FRAMING) for portrait in portraits]
    face = morph(faces[0], faces[1], _EVEN_MORPH) if len(faces) > 1 else faces[0]
    area = mask_of("inner", face.points, face.pixels.shape, grow=0.14, feather=0.02)
    area *= mask_of("face", face.points, face.pixels.shape, grow=-0.03, feather=0.02)
    return cv2.blendLinear(sharpen(face.pixels, 1.5, 0.7), np.full_like(face.pixels, _GROUND), area, 1 - area)
