"""A webcam or a phone. Every capture, bona fide or not, goes through one."""

import math

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.synthesis.recapture.canvas import Canvas, blur, glow, recolour, shade, tone


def photograph(canvas: Canvas, image: Floats) -> Pixels:
    """Expose, blur, add noise, sharpen and compress, each by chance."""
    if canvas.chance(0.85):
        image = _expose(canvas, image)
    size = canvas.size
    coarse = round(size * canvas.pixel * canvas.between(55, 130))
    if coarse < size and canvas.chance(0.5):
        image = cv2.resize(image, (coarse, coarse), interpolation=cv2.INTER_AREA)
    if canvas.chance(0.2):
        image = blur(image, canvas.between(0.4, 1))
    elif canvas.chance(0.1):
        image = cv2.blur(image, (3, 1) if canvas.chance(0.6) else (1, 3))
    if canvas.chance(0.5):
        grain = canvas.rng.standard_normal((*image.shape[:2], canvas.rng.choice([1, 3])), dtype=np.float32)
        image = image + grain * canvas.between(0.002, 0.022)
    if canvas.chance(0.4):
        image = image + (image - blur(image, canvas.between(0.7, 2))) * canvas.between(0.2, 1)
    pixels = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
    if canvas.chance(0.2):
        pixels = cv2.bilateralFilter(pixels, 5, canvas.between(10, 40), 3)
    if canvas.chance(0.6):
        quality = [cv2.IMWRITE_JPEG_QUALITY, round(canvas.between(40, 95))]
        pixels = np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(pixels, (size, size))


def _expose(canvas: Canvas, image: Floats) -> Floats:
    if canvas.chance(0.6):  # Automatic levels undo much of what makes a copy look faded.
        darkest, middle = np.percentile(image[::6, ::6, 1], [1, 60]).tolist()
        floor = darkest * canvas.between(0.2, 0.9)
        gain = (canvas.between(0.45, 0.7) / (middle - floor + 0.02)) ** 0.5
        image = (image - floor) * min(max(gain, 0.9), 1.7)
    warmth, green = canvas.about(0.06), canvas.about(0.025)
    gains = np.exp(np.array([warmth, green, -warmth]) + canvas.between(-0.3, 0.2))
    saturation = 0 if canvas.chance(0.02) else canvas.between(0.65, 1.2)
    image = recolour(image, saturation=saturation, gains=gains)
    image = tone(shade(image, 1 + canvas.between(0, 0.1) * canvas.field(3)), math.exp(canvas.about(0.17)))
    if canvas.chance(0.35):  # A steep curve, which also flattens the highlights.
        amount = canvas.between(0.2, 1)
        image = image + amount * (image * image * (3 - 2 * image) - image)
    if canvas.chance(0.25):  # Bright parts bleed through a cheap or smeared lens.
        image = image + glow(image * image) * (1 - image) * canvas.between(0.05, 0.3)
    if canvas.chance(0.25):  # Mixed light, and a sensor whose colour drifts across the frame.
        cast = canvas.between(0, 0.04) * canvas.field(3)
        image = image * cv2.merge([1 + cast, 1 + canvas.about(0.015) * canvas.field(3), 1 - cast])
    return image * canvas.between(0.3, 0.7) if canvas.chance(0.07) else image


def cut_to_frame(canvas: Canvas, pixels: Pixels, frame: Floats) -> Pixels:
    """Repeat the last pixels past the camera's frame, as a crop that leaves a real photo does."""
    rows, columns = np.nonzero(canvas.box(*frame.tolist()) < 0)
    top, bottom, left, right = rows.min(), rows.max() + 1, columns.min(), columns.max() + 1
    margins = top, canvas.size - bottom, left, canvas.size - right
    return cv2.copyMakeBorder(pixels[top:bottom, left:right], *margins, cv2.BORDER_REPLICATE)
