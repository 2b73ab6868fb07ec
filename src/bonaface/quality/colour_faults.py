"""Two faults of a picture's colours that no detector has seen: red and blue swapped, and a negative."""

import math

import cv2
import numpy as np

from bonaface.face import Framing, Portrait, align
from bonaface.face.landmarks import fit_mesh, region_of
from bonaface.face.regions import mask_of
from bonaface.quality.order import percentile

# Added to levels and to spreads before a ratio is taken, so that noise in the dark or in grey counts little.
_LEVEL_FLOOR, _SPREAD_FLOOR = 8, 0.02
_EYE_WEIGHT, _SPREAD_WEIGHT = 0.25, 0.4
# Make-up and blond hair mislead both corrections, so they never outweigh a plain colour.
_MOST_CORRECTION = 0.12
_WHOLE_HEAD = Framing(192, 192, eye_distance=52, eye_height=78)
# The mesh was never this sure of a negative, and is of most real faces: they are spared two more fits.
_SURELY_POSITIVE = 20
# A grey portrait takes on the colour of its card and of the lines across it.
_CARD_TINT = 0.2


def colour_faults(portrait: Portrait, face: Portrait) -> dict[str, float]:
    """Return both measures by name. `face` is the portrait as `measure` aligns it."""
    sure = portrait.presence >= _SURELY_POSITIVE
    return {
        "skin_blueness": skin_blueness(face) - (0 if portrait.card_tilt is None else _CARD_TINT),
        "negative_evidence": -portrait.presence if sure else negative_evidence(portrait),
    }


def skin_blueness(face: Portrait) -> float:
    """About -0.5 for skin of any tone and 0 for a grey photo. Swapping red and blue changes its sign.

    It starts from the log of the skin's blue over its red. Cool light raises that too, so two things that
    light does not change are added: skin is redder than the eyes, and blood makes red vary more than blue.
    """
    half = cv2.resize(face.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    places = (np.flatnonzero(mask_of(part, face.points / 2, half.shape)) for part in ("inner", "eyes"))
    inner, eyes = (np.log(half.reshape(-1, 3).take(each, 0).T + np.float32(_LEVEL_FLOOR)) for each in places)
    if not eyes.size:
        return 0.0
    red, green, blue = inner
    skin = float(percentile(blue - red, 50))
    against_eyes = skin - float(np.mean(eyes[2] - eyes[0]))
    blue_spread, red_spread = (float((each - green).std()) + _SPREAD_FLOOR for each in (blue, red))
    correction = _EYE_WEIGHT * against_eyes + _SPREAD_WEIGHT * math.log(blue_spread / red_spread)
    return skin + min(max(correction, -_MOST_CORRECTION), _MOST_CORRECTION)


def negative_evidence(portrait: Portrait) -> float:
    """How much surer the mesh is with light and dark exchanged: about -20, and 14 for a negative."""
    head = align(portrait, _WHOLE_HEAD)
    fits = (fit_mesh(pixels, region_of(head.landmarks)) for pixels in (head.pixels, 255 - head.pixels))
    as_it_is, inverted = (fit.presence if fit else 0.0 for fit in fits)
    return inverted - as_it_is
