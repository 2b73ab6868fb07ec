"""The measures that only an issuing office needs, under the names of ISO/IEC 29794-5 where it has one."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait, align, mesh
from bonaface.face.matte import MATTE_SIDE, person_matte
from bonaface.face.regions import mask_of
from bonaface.metrics.odds import probability
from bonaface.quality.measures import FACE
from bonaface.quality.model import load_model
from bonaface.quality.shape import shape_features

_VISIBLE_DIFFERENCE = 9
# Faces of every skin tone lie within these ranges, and a cast pushes them out.
_NATURAL = {
    "skin hue": (12, 70),
    "skin saturation": (0.11, 0.68),
    "red in the eyes' whites": (-0.04, 0.43),
    "yellow in the eyes' whites": (-0.1, 0.6),
}


def measure_compliance(portrait: Portrait, basic: Mapping[str, float]) -> dict[str, float]:
    """Return the further measures by name. `basic` are those from `measure`."""
    face, (height, width) = align(portrait, FACE), portrait.pixels.shape[:2]
    (left_eye, right_eye), eye_line = portrait.eyes[:, 0], portrait.eyes[:, 1].mean()
    eyes_to_chin = basic["head_size"] * height
    features = np.append(shape_features(portrait), 1)
    fitted = {name: weights @ features for name, weights in load_model().regressions.items()}
    measures = {
        "single_face_present": 1 / basic["face_count"],
        "under_exposure_prevention": 1 - basic["under_exposure"],
        "over_exposure_prevention": 1 - basic["over_exposure"],
        "leftward_crop_of_the_face_image": left_eye / portrait.eye_distance,
        "rightward_crop_of_the_face_image": (width - right_eye) / portrait.eye_distance,
        "margin_above_of_the_face_image": eye_line / eyes_to_chin,
        "margin_below_of_the_face_image": (height - eye_line) / eyes_to_chin,
        "background_uniformity": background_uniformity(portrait),
        "natural_colour": natural_colour(face),
        "red_eye": red_eye(face),
        "expression_neutrality": probability(fitted["expression_neutrality"]),
        "mouth_closed": probability(fitted["mouth_closed"]),
        "distortion": np.exp(fitted["distortion"]),
    }
    return {name: round(float(value), 4) for name, value in measures.items()}


def _lab(pixels: Pixels) -> Floats:
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2LAB)


def background_uniformity(portrait: Portrait) -> float:
    """The share of the background above the chin that is of one colour. Light may fall off smoothly."""
    small = cv2.resize(portrait.pixels, (MATTE_SIDE, MATTE_SIDE), interpolation=cv2.INTER_AREA)
    # Stray hair reaches past the matte.
    behind = cv2.dilate(person_matte(small), np.ones((15, 15), np.uint8)) < 0.2
    behind[max(round(portrait.box[3] / len(portrait.pixels) * MATTE_SIDE), 0) :] = False
    if behind.mean() < 0.01:
        return 1
    colours = _lab(cv2.medianBlur(small, 3))[behind][::3]
    y, x = np.argwhere(behind)[::3].T / MATTE_SIDE
    trend = np.column_stack([np.ones_like(x), x, y, x * x])
    differences = colours - np.median(colours, axis=0)
    light = trend @ np.linalg.lstsq(trend, differences[:, 0])[0]
    differences[:, 0] -= light.clip(-12, 12)
    return float(np.mean(np.linalg.norm(differences, axis=1) < _VISIBLE_DIFFERENCE))


def natural_colour(face: Portrait) -> float:
    """1 for the most usual colours of a face, 0.5 at the edge of the natural ones, and less beyond.

    It reads the cheeks and the whites of the eyes, relative to their lightness: dark skin scores no lower.
    """
    cheeks, eyes = (
        face.pixels[mask_of(part, face.points, face.pixels.shape) > 0] for part in ("cheeks", "eyes")
    )
    if not (cheeks.size and eyes.size):
        return 0
    lightness = eyes.sum(1)
    red, yellow = _tint(cheeks)
    whites = _tint(eyes[lightness >= np.percentile(lightness, 70)])
    values = np.array([math.degrees(math.atan2(yellow, red)), math.hypot(red, yellow), *whites])
    low, high = np.array(list(_NATURAL.values())).T
    return float(max(0.5 + np.min(np.minimum(values - low, high - values) / (high - low)), 0))


def _tint(pixels: Pixels) -> tuple[float, float]:
    """The median CIE a* and b* of a list of pixels, over their lightness."""
    lightness, red, yellow = np.median(_lab(pixels[None])[0], axis=0)
    return red / (lightness + 16), yellow / (lightness + 16)


def red_eye(face: Portrait) -> float:
    """The share of the redder pupil that glows red."""
    shares = []
    for iris in (mesh.LEFT_IRIS, mesh.RIGHT_IRIS):
        pupil = cv2.getRectSubPix(face.pixels, (5, 5), face.points[iris[0]].tolist()).reshape(-1, 3)
        shares.append(np.mean(pupil[:, 0] > 1.7 * pupil[:, 1:].max(1) + 25))
    return float(max(shares))
