"""What a forger, or a portrait studio, does to a face afterwards."""

from collections.abc import Callable

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face.regions import mask_of, soften


def to_pixels(values: Floats) -> Pixels:
    return np.asarray(np.clip(values + 0.5, 0, 255), dtype=np.uint8)


def match_colour(pixels: Pixels, model: Pixels, points: Points, *, locally: bool) -> Pixels:
    """Give a face the skin colour of another of the same shape; `locally`, its broad lighting too."""
    if not locally:
        face = mask_of("inner", points, pixels.shape).astype(np.uint8)
        gains = (np.array(cv2.mean(model, face)[:3]) + 1) / (np.array(cv2.mean(pixels, face)[:3]) + 1)
        return cv2.transform(pixels, np.diag(gains))
    shrink = min(24 / np.ptp(points[:, 0]), 1)
    small = [
        cv2.resize(each, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA) for each in (model, pixels)
    ]
    skin = mask_of("face", points * shrink, small[0].shape)[..., None] + 1e-3
    wanted, found = (soften((each + np.float32(4)) * skin, 3) for each in small)
    return cv2.multiply(pixels, cv2.resize(wanted / found, pixels.shape[1::-1]), dtype=cv2.CV_8U)


def clone_seamlessly(patch: Pixels, background: Pixels, area: Floats) -> Pixels:
    """Poisson blending (Perez, Gangnet and Blake, 2003): the patch's detail in the background's light."""
    mask = (area > 0.5).astype(np.uint8) * 255
    mask[[0, -1]] = mask[:, [0, -1]] = 0  # OpenCV drops these, which would move the centre.
    left, top, width, height = cv2.boundingRect(mask)
    return cv2.seamlessClone(
        patch, background, mask, (left + width // 2, top + height // 2), cv2.NORMAL_CLONE
    )


def sharpen(pixels: Pixels, sigma: float, amount: float) -> Pixels:
    return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), sigma), -amount, 0)


def smooth_skin(pixels: Pixels, points: Points, eye_distance: float, strength: float = 0.7) -> Pixels:
    """Even out the skin and leave the features sharp, as beauty retouching does."""
    skin = strength * mask_of("face", points, pixels.shape, grow=-0.05, feather=0.04)
    for part in ("eyes", "brows", "nostrils", "mouth"):
        skin *= 1 - mask_of(part, points, pixels.shape, grow=0.04, feather=0.02)
    smooth = cv2.bilateralFilter(pixels, min(2 * round(0.03 * eye_distance) + 1, 15), 35, 0.03 * eye_distance)
    return cv2.blendLinear(smooth, pixels, skin, 1 - skin)


def equalise(pixels: Pixels) -> Pixels:
    """Contrast-limited histogram equalisation of the lightness, which restores what blending flattens."""
    channels = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
    channels[..., 0] = cv2.createCLAHE(1.2, (3, 3)).apply(channels[..., 0])
    return cv2.cvtColor(channels, cv2.COLOR_YCrCb2RGB)


FINISHES: dict[str, Callable[[Pixels, Points, float], Pixels]] = {
    "sharpen": lambda pixels, _, eye_distance: sharpen(pixels, max(eye_distance / 100, 0.7), 0.8),
    "smooth": smooth_skin,
    "equalise": lambda pixels, *_: equalise(pixels),
}
