"""Quality measures, under the names of ISO/IEC 29794-5 where one fits, in natural units."""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Framing, Portrait, align, mesh
from bonaface.face.alignment import cut
from bonaface.face.regions import mask_of
from bonaface.quality.colour_faults import colour_faults
from bonaface.quality.framing import frame_size
from bonaface.quality.order import percentile
from bonaface.quality.visibility import visibility

FACE = Framing(208, 256, eye_distance=96, eye_height=80)


def measure(portrait: Portrait) -> dict[str, float]:
    """Return the measures that every check takes, by name."""
    face = align(portrait, FACE)
    grey = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY)
    inner = mask_of("inner", face.points, grey.shape) > 0
    measures = _geometry(portrait) | _light(face, grey, inner) | _detail(face, grey.astype(np.float32), inner)
    measures["compression_artifacts"] = _blockiness(portrait)
    measures |= colour_faults(portrait, face) | visibility(portrait)
    return {name: round(float(value), 4) for name, value in measures.items()}


def _geometry(portrait: Portrait) -> dict[str, float]:
    height, width = portrait.pixels.shape[:2]
    left, top, right, bottom = portrait.box
    yaw, pitch, roll = portrait.pose
    mouth_width = np.linalg.norm(np.subtract(*portrait.points[mesh.MOUTH_CORNERS]))
    return {
        "image_width": width * portrait.reduction,
        "image_height": height * portrait.reduction,
        "face_count": 1 + portrait.other_faces,
        "inter_eye_distance": portrait.eye_distance * portrait.reduction,
        "head_pose_yaw": yaw,
        "head_pose_pitch": pitch,
        "head_pose_roll": roll - (portrait.card_tilt or 0),
        "eyes_open": min(portrait.eye_openness),
        "mouth_opening": portrait.mouth_openness,
        "mouth_width": mouth_width / portrait.eye_distance,
        "head_size": (bottom - portrait.eyes[:, 1].mean()) / height,
        "frame_size": frame_size(portrait),
        "margin_left": left / portrait.eye_distance,
        "margin_right": (width - 1 - right) / portrait.eye_distance,
        "margin_above": top / portrait.eye_distance,
        "margin_below": (height - 1 - bottom) / portrait.eye_distance,
    }


def _light(face: Portrait, grey: Floats, inner: Floats) -> dict[str, float]:
    values = grey[inner]
    shadow, highlight = percentile(values, 1), percentile(values, 99)
    mean, spread = (each.item() / 255 for each in cv2.meanStdDev(values))
    cheeks = np.array([_patch(face, cheek) for cheek in (mesh.LEFT_CHEEK, mesh.RIGHT_CHEEK)])
    lightness = _lightness(cheeks)
    darker, lighter = np.sort(lightness)
    return {
        "luminance_mean": mean,
        "luminance_variance": spread**2,
        "skin_lightness": lightness.mean(),
        # Exposure is judged by what is lost, never by the mean, which is the colour of the skin.
        "under_exposure": np.mean(values < 10),
        "over_exposure": np.mean(values > 247),
        "dynamic_range": highlight - shadow,
        "illumination_uniformity": (darker + 16) / (lighter + 16),
    }


def _patch(face: Portrait, landmark: int) -> Floats:
    x, y = face.points[landmark].tolist()
    return percentile(cv2.getRectSubPix(face.pixels, (17, 17), (x, y)).reshape(-1, 3), 50)


def _lightness(colours: Floats) -> Floats:
    """CIE L* of sRGB colours. OpenCV would first spend 50 ms on its tables, at every start."""
    levels = colours / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    luminance = linear @ [0.212671, 0.715160, 0.072169]
    return np.asarray(np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance))


def _detail(face: Portrait, grey: Floats, inner: Floats) -> dict[str, float]:
    """Both measures are ratios to the face's own contrast, so that neither depends on its lightness."""
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.7, 1.4, 2.8))
    eyes = mask_of("eyes", face.points, grey.shape, grow=0.06) > 0
    detail, structure = fine - middle, middle - coarse
    # The median sees noise, which is everywhere, and not edges, which are few.
    noise = _robust_spread(detail[inner])
    contrast = np.sqrt(np.mean(structure[eyes] ** 2)) + 1e-3
    return {
        "sharpness": np.sqrt(max(np.mean(detail[eyes] ** 2) - noise**2, 0)) / contrast,
        "noise": _robust_spread((grey - fine)[inner]) / contrast,
    }


def _robust_spread(values: Floats) -> float:
    """The standard deviation of values around 0, from their median size."""
    middle = len(values) // 2
    return float(np.partition(np.abs(values), middle)[middle] / 0.6745)


def _blockiness(portrait: Portrait) -> float:
    """The steps on JPEG's grid of 8 pixels, over those between: 1 where there is no grid."""
    face = cut(portrait, portrait.box[:2], portrait.box[2:])[0].pixels
    if min(face.shape[:2]) <= 16:
        return 1
    grey, ratios = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY), []
    for axis, steps in enumerate((cv2.absdiff(grey[:, 1:], grey[:, :-1]), cv2.absdiff(grey[1:], grey[:-1]))):
        # Capped, so that the face's own edges count little. A crop moves the grid, so each place is tried.
        capped = cv2.threshold(steps, 12, 0, cv2.THRESH_TRUNC)[1]
        lines = cv2.reduce(capped, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / steps.shape[axis]
        phases = lines[: len(lines) // 8 * 8].reshape(-1, 8).mean(0) + 0.5
        ratios.append(phases.max() / percentile(phases, 50))
    return float(np.mean(ratios))
