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
    pixels_a_face = math.exp(canvas.between(math.log(60), math.log(400)))
    if (coarse := round(size * canvas.pixel * pixels_a_face)) < size:
        image = cv2.resize(image, (coarse, coarse), interpolation=cv2.INTER_AREA)
    if canvas.chance(0.25):
        image = blur(image, canvas.between(0.4, 1.1))
    elif canvas.chance(0.1):
        image = cv2.blur(image, (3, 1) if canvas.chance(0.6) else (1, 3))
    if canvas.chance(0.5):
        grain = canvas.rng.standard_normal((*image.shape[:2], canvas.rng.choice([1, 3])), dtype=np.float32)
        grain = blur(grain, 0.8).reshape(grain.shape) * 2 if canvas.chance(0.3) else grain
        image = image + grain * canvas.between(0.002, 0.022)
    if canvas.chance(0.4):
        image = image + (image - blur(image, canvas.between(0.7, 2))) * canvas.between(0.2, 1.2)
    pixels = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
    if canvas.chance(0.35):  # A phone's noise reduction leaves skin as smooth as paper.
        pixels = cv2.bilateralFilter(pixels, 5, canvas.between(10, 45), 3)
    if canvas.chance(0.2):
        pixels = _smear_colour(canvas, pixels)
    if canvas.chance(0.6):
        quality = [cv2.IMWRITE_JPEG_QUALITY, round(canvas.between(35, 95))]
        pixels = np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(pixels, (size, size))


def _smear_colour(canvas: Canvas, pixels: Pixels) -> Pixels:
    """Cheap lenses and codecs keep colour coarsely, and a little out of place."""
    size, planes = len(pixels), cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
    cells = max(round(size / canvas.between(2, 6)), 1)
    coarse = cv2.resize(planes, (cells, cells), interpolation=cv2.INTER_AREA)
    method = cv2.INTER_NEAREST if canvas.chance(0.4) else cv2.INTER_LINEAR
    smeared = np.roll(cv2.resize(coarse, (size, size), interpolation=method), canvas.rng.integers(-1, 2), 1)
    smeared[..., 0] = planes[..., 0]
    return cv2.cvtColor(smeared, cv2.COLOR_YCrCb2RGB)


def against_light(canvas: Canvas, room: Floats, matte: Floats, person: Floats) -> Floats:
    """A window or a white wall burns out, spills round the head and lays a cold haze over it."""
    person = recolour(person, saturation=canvas.between(0.4, 1), gains=canvas.colour(0.65, 1.2, tint=0.03))
    light = canvas.paint((room + canvas.between(0, 0.35)) * canvas.between(1.1, 2.6), matte, person)
    daylight = np.array([canvas.between(0.7, 1), canvas.between(0.7, 0.95), 1], np.float32)
    spill = blur(np.maximum(light - 0.9, 0), canvas.between(0.008, 0.04) / canvas.pixel)
    haze = glow(spill) * canvas.between(0, 0.15) + canvas.between(0, 0.13)
    light = light + (spill * canvas.between(0, 0.6) + haze) * canvas.filled(daylight)
    return np.asarray(np.minimum(light, 1.4))


def _expose(canvas: Canvas, image: Floats) -> Floats:
    if canvas.chance(0.5):  # Automatic levels undo much of what makes a copy look faded.
        darkest, middle = np.percentile(image[::6, ::6, 1], [1, 60]).tolist()
        floor = darkest * canvas.between(0.2, 0.9)
        gain = (canvas.between(0.45, 0.7) / (middle - floor + 0.02)) ** 0.5
        image = (image - floor) * min(max(gain, 0.9), 1.7)
    if canvas.chance(0.6):  # The camera meters on the face, but only in part: skin keeps its tone.
        face = image[::4, ::4, 1][canvas.oval(0, 0, 0.35, 0.45)[::4, ::4] < 0].mean()
        image = image * min(max((canvas.between(0.4, 0.65) / (max(float(face), 0) + 0.02)) ** 0.6, 0.9), 1.9)
    warmth, green = canvas.about(0.07), canvas.about(0.03)
    gains = np.exp(np.array([warmth, green, -warmth]) + canvas.between(-0.2, 0.2))
    saturation = 0 if canvas.chance(0.02) else canvas.between(0.65, 1.25)
    image = recolour(image, saturation=saturation, gains=gains)
    image = tone(shade(image, 1 + canvas.between(0, 0.1) * canvas.field(3)), math.exp(canvas.about(0.17)))
    if canvas.chance(0.35):  # A steep curve, which also flattens the highlights.
        amount = canvas.between(0.2, 1)
        image = image + amount * (image * image * (3 - 2 * image) - image)
    if canvas.chance(0.2):  # Bright parts bleed through a cheap or smeared lens.
        image = image + glow(image * image) * (1 - image) * canvas.between(0.05, 0.3)
    if canvas.chance(0.15):  # A greasy front camera lays the colour of the room over everything.
        haze = canvas.between(0.1, 0.4)
        image = image * (1 - haze) + (glow(image) + canvas.between(0, 0.2)) * haze
    elif canvas.chance(0.12):  # Video whose black and white were not stretched to the full range.
        image = image * canvas.between(0.8, 0.93) + canvas.between(0.03, 0.08)
    elif canvas.chance(0.25):  # Flare from a burnt-out part greys the shadows.
        burnt = min(float((image[::4, ::4, 1] > 0.9).mean()) * 6, 1)
        image = image + (1 - image) * canvas.filled(canvas.colour(0.06, 0.2, tint=0.1) * burnt)
    if canvas.chance(0.25):  # Mixed light, and a sensor whose colour drifts across the frame.
        cast = canvas.between(0, 0.04) * canvas.field(3)
        image = image * cv2.merge([1 + cast, 1 + canvas.about(0.015) * canvas.field(3), 1 - cast])
    return image * canvas.between(0.35, 0.7) if canvas.chance(0.06) else image


def cut_to_frame(canvas: Canvas, pixels: Pixels, frame: Floats) -> Pixels:
    """Keep what lies within the frame's left, top, right and bottom, which are in faces."""
    left, top, right, bottom = np.round(np.maximum(frame / canvas.pixel + canvas.size / 2, 0)).astype(int)
    return np.ascontiguousarray(pixels[top:bottom, left:right])
