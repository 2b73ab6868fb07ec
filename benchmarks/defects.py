"""Simulated defects of a passport photo. Each takes a portrait and a random generator, and returns pixels."""

import cv2
import numpy as np

from bonaface.face import Portrait, mesh
from bonaface.face.matte import person_matte
from bonaface.synthesis.delivery import recompress


def _behind(portrait, backdrop):
    height, width = portrait.pixels.shape[:2]
    matte = cv2.resize(person_matte(portrait.pixels), (width, height))[..., None]
    return cv2.convertScaleAbs(portrait.pixels * matte + backdrop * (1 - matte))


def coloured_background(portrait, random):
    patches = random.uniform(40, 255, (*random.integers(2, 9, 2), 3))
    smoothness = random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR])
    return _behind(portrait, cv2.resize(patches, portrait.pixels.shape[1::-1], interpolation=smoothness))


def patterned_background(portrait, random):
    stripes = np.sin(np.arange(portrait.pixels.shape[1]) / portrait.eye_distance * random.uniform(8, 30)) > 0
    return _behind(portrait, 220.0 - stripes[None, :, None] * random.uniform(60, 120))


def _cast(portrait, gains):
    return cv2.transform(portrait.pixels, np.diag(gains))


def green_cast(portrait, random):
    strength = random.uniform(0.1, 0.2)
    return _cast(portrait, [1 - strength, 1 + strength, 1 - strength])


def blue_cast(portrait, random):
    strength = random.uniform(0.15, 0.25)
    return _cast(portrait, [1 - strength, 1, 1 + strength])


def red_cast(portrait, random):
    strength = random.uniform(0.2, 0.3)
    return _cast(portrait, [1 + strength, 1 - strength, 1 - strength])


def red_eyes(portrait, random):
    pixels, colour = portrait.pixels.copy(), [random.uniform(140, 240), *random.uniform(20, 55, 2)]
    radius = round(portrait.eye_distance * random.uniform(0.035, 0.07))
    for centre in portrait.points[[mesh.LEFT_IRIS[0], mesh.RIGHT_IRIS[0]]]:
        cv2.circle(pixels, np.round(centre).astype(int).tolist(), radius, colour, -1, cv2.LINE_AA)
    return pixels


def squeezed(portrait, random):
    return cv2.resize(
        portrait.pixels, None, fx=1, fy=1 / random.uniform(0.72, 0.8), interpolation=cv2.INTER_CUBIC
    )


def stretched(portrait, random):
    return cv2.resize(
        portrait.pixels, None, fx=1 / random.uniform(0.72, 0.8), fy=1, interpolation=cv2.INTER_CUBIC
    )


def _drawn(portrait, colour, *outlines):
    """Fill outlines that are given in distances between the eyes, from the point between them."""
    pixels, (left, right) = portrait.pixels.copy(), portrait.eyes
    across = right - left
    axes = np.array([across, [-across[1], across[0]]])
    for outline in outlines:
        corners = np.round((left + right) / 2 + np.array(outline) @ axes).astype(np.int32)
        cv2.fillPoly(pixels, [corners], np.asarray(colour, float).tolist(), cv2.LINE_AA)
    return pixels


def _ellipse(x, y, width, height):
    turn = np.linspace(0, 2 * np.pi, 40)
    return np.column_stack([x + width * np.cos(turn), y + height * np.sin(turn)])


def hat(portrait, random):
    brim = -random.uniform(0.3, 0.45)
    crown = _ellipse(0, brim, 1.4, 1.7)
    return _drawn(portrait, random.uniform(10, 200, 3), crown[crown[:, 1] <= brim])


def mask(portrait, random):
    top = random.uniform(0.3, 0.55)
    outline = [(0, top), (1.05, top + 0.15), (0.9, 1.4), (0, 1.85), (-0.9, 1.4), (-1.05, top + 0.15)]
    return _drawn(portrait, random.uniform(10, 250, 3), outline)


def sunglasses(portrait, random):
    lenses = (_ellipse(x, 0.03, 0.42, random.uniform(0.26, 0.3)) for x in (-0.5, 0.5))
    return cv2.addWeighted(_drawn(portrait, random.uniform(5, 35, 3), *lenses), 0.9, portrait.pixels, 0.1, 0)


def hand(portrait, random):
    """Four fingers in the cheek's colour, across the mouth."""
    skin = cv2.getRectSubPix(portrait.pixels, (9, 9), portrait.points[mesh.LEFT_CHEEK].tolist()).mean((0, 1))
    top, side = random.uniform(0.75, 0.95), random.choice([-1, 1])
    fingers = [_ellipse(0.3 * side, top + 0.24 * place, 1, 0.16) for place in range(4)]
    return _drawn(portrait, skin, _ellipse(side, top + 0.5, 0.7, 0.65), *fingers)


def glare(portrait, random):
    spot = _ellipse(random.uniform(-0.5, 0.5), random.uniform(0, 0.9), *random.uniform(0.4, 0.7, 2))
    light = _drawn(Portrait(np.zeros_like(portrait.pixels), portrait.landmarks), [230] * 3, spot)
    return cv2.add(portrait.pixels, cv2.GaussianBlur(light, (0, 0), portrait.eye_distance / 8))


def dimmed(portrait, random, gain):
    noisy = (
        portrait.pixels * np.float32(gain) + random.standard_normal(portrait.pixels.shape, np.float32) * 1.5
    )
    return recompress(noisy.clip(0, 255).round().astype(np.uint8), 90)
