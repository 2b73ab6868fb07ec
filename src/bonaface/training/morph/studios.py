"""Simulated portrait studios. Both contributors of a morph visit the same one, and so does its real twin."""

from dataclasses import replace

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait, mesh
from bonaface.face.regions import mask_of, soften
from bonaface.synthesis.delivery import print_and_scan, recompress
from bonaface.synthesis.retouching import sharpen, to_pixels
from bonaface.training.morph.contributors import Contributor, framed

_UPPER_LIDS = [[eye[0], *eye[9:]] for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE)]
_LOWER_LIDS = [eye[2:7] for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE)]
# Each stroke's chance and lines, then the ranges of its width, of its drop below the line, and of its gain.
_STROKES = (
    (0.5, _UPPER_LIDS, (0.01, 0.025), (-0.01, 0), (0.3, 0.8)),
    (0.2, _UPPER_LIDS, (0.01, 0.02), (-0.07, -0.035), (0.65, 0.9)),
    (0.4, _LOWER_LIDS, (0.05, 0.1), (0.06, 0.12), (1.04, 1.2)),
    (0.5, [[168, 6, 197, 195, 5, 4]], (0.03, 0.08), (0, 0), (1.05, 1.25)),
    (0.4, [[55, 193, 122, 196, 236], [285, 417, 351, 419, 456]], (0.04, 0.08), (0, 0), (0.78, 0.95)),
)


def photographed(first: Contributor, second: Contributor, random: np.random.Generator) -> list[Portrait]:
    """The two contributors as a forger gets them: as they are, or from one simulated studio."""
    choice, style, unit = random.random(), int(random.integers(2**32)), random.uniform(76, 112)
    if choice >= 0.45:
        return [first.portrait, second.portrait]
    # Half of the pairs are treated exactly alike.
    styles = [np.random.default_rng(style + step) for step in (0, int(random.integers(2)))]
    return [
        retouched(framed(each.portrait, unit), each.matte, draw)
        if choice < 0.37
        else flash_lit(framed(each.portrait, unit), draw)
        for each, draw in zip((first, second), styles, strict=True)
    ]


def retouched(portrait: Portrait, matte: Pixels, random: np.random.Generator) -> Portrait:
    """Airbrushed skin and drawn-in features, often on a new backdrop, and perhaps a scan of a print."""
    pixels, unit = _airbrushed(portrait, random), portrait.eye_distance
    if random.random() < 0.6:
        pixels = _made_up(pixels, portrait, random)
    if random.random() < 0.3:  # A soft-focus filter is itself a blend of two pictures.
        glow, share = soften(pixels, random.uniform(0.015, 0.05) * unit), random.uniform(0.15, 0.45)
        pixels = cv2.addWeighted(pixels, 1 - share, glow, share, 0)
    if random.random() < 0.4:
        pixels = _on_backdrop(pixels, matte, random)
    if random.random() < 0.2:
        pixels = print_and_scan(pixels, unit, random)
    if random.random() < 0.6:
        pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.005, 0.014) * unit)
    if random.random() < 0.4:
        pixels = sharpen(pixels, random.uniform(0.012, 0.035) * unit, random.uniform(0.3, 1.2))
    return replace(portrait, pixels=recompress(pixels, int(random.integers(65, 96))))


def flash_lit(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """Darker skin that shines under a flash on the camera, sharpened hard."""
    pixels, unit = portrait.pixels, portrait.eye_distance
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    shine = np.maximum(grey - soften(grey, random.uniform(0.06, 0.2) * unit) - 4, 0)
    curve = to_pixels(255 * np.linspace(0, 1, 256) ** random.uniform(1, 2.2))
    pixels = to_pixels(cv2.LUT(pixels, curve) + random.uniform(0.3, 1.3) * shine[..., None])
    pixels = sharpen(pixels, random.uniform(0.008, 0.018) * unit, random.uniform(0.8, 2.8))
    return replace(portrait, pixels=recompress(pixels, int(random.integers(70, 96))))


def _airbrushed(portrait: Portrait, random: np.random.Generator) -> Pixels:
    points, unit, pixels = portrait.points, portrait.eye_distance, portrait.pixels.astype(np.float32)
    room = random.uniform(0.005, 0.05)
    parts = ("eyes", "brows", "nostrils", "mouth")
    features = soften(
        np.max([mask_of(part, points, pixels.shape, grow=room) for part in parts], 0), unit / 50
    )
    skin = mask_of("face", points, pixels.shape, grow=random.uniform(-0.06, 0.04), feather=0.04)
    skin *= 1 - features

    def evened(sigma: float) -> Floats:
        weight = cv2.merge([skin + 0.02] * 3)
        return soften(pixels * weight, sigma * unit) / soften(weight, sigma * unit)

    smooth = evened(random.uniform(0.02, 0.08))
    # The brush goes round strong edges, such as spectacles, and does not press equally everywhere.
    edges = soften(cv2.cvtColor(np.abs(pixels - smooth), cv2.COLOR_RGB2GRAY), unit / 80)
    pressure = cv2.resize(random.normal(random.uniform(0.6, 1.1), 0.2, (9, 7)), pixels.shape[1::-1])
    brush = skin * np.clip(pressure, 0, 1) * np.exp(-((edges / random.uniform(14, 70)) ** 2))
    pores = random.choice([0, 0.4]) * (pixels - cv2.GaussianBlur(pixels, (0, 0), unit / 110))
    shading = random.uniform(-0.2, 0.55) * (smooth - evened(0.25))
    brush = brush.astype(np.float32)
    painted = cv2.blendLinear(to_pixels(smooth + pores - shading), portrait.pixels, brush, 1 - brush)
    drawn = sharpen(painted, random.uniform(0.02, 0.08) * unit, random.uniform(-0.25, 0.7))
    return cv2.blendLinear(drawn, painted, features, 1 - features)


def _made_up(pixels: Pixels, portrait: Portrait, random: np.random.Generator) -> Pixels:
    """Paint that does not quite follow the face: filled brows, tinted lips, lines and highlights."""
    points, unit = portrait.points, portrait.eye_distance
    gains = np.ones(pixels.shape, np.float32)

    def paint(mask: Floats, colour: Floats | float) -> None:
        np.multiply(gains, 1 + mask[..., None] * (np.float32(colour) - 1), out=gains)

    def stroke(indices: list[int], width: float, feather: float, offset: float = 0) -> Floats:
        mask = np.zeros(pixels.shape[:2], np.uint8)
        line = np.round(16 * (points[indices] + [0, offset * unit])).astype(np.int32)
        cv2.polylines(mask, [line], False, 255, max(round(width * unit), 1), cv2.LINE_AA, 4)
        return cv2.GaussianBlur(mask, (0, 0), feather * unit) / np.float32(255)

    if random.random() < 0.7:
        grow, feather = random.uniform(-0.015, 0.02), random.uniform(0.01, 0.03)
        brows = mask_of("brows", points, pixels.shape, grow=grow, feather=feather)
        if random.random() < 0.5:
            pixels = cv2.blendLinear(soften(pixels, 0.015 * unit), pixels, brows, 1 - brows)
        paint(brows, random.uniform(0.4, 0.9))
    if random.random() < 0.7:
        lips = mask_of("mouth", points, pixels.shape, grow=random.uniform(-0.02, 0.01), feather=0.012)
        tint = random.uniform(0.75, 1)
        paint(lips, np.array([random.uniform(0.95, 1.15), tint, tint * random.uniform(1, 1.15)]))
    for chance, lines, widths, offsets, tones in _STROKES:
        if random.random() < chance:
            width, offset = random.uniform(*widths), random.uniform(*offsets)
            paint(
                np.max([stroke(line, width, 0.6 * width, offset) for line in lines], 0),
                random.uniform(*tones),
            )
    light = cv2.resize(random.normal(1, 0.04, (12, 10)), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return to_pixels(pixels * gains * light.astype(np.float32)[..., None])


def _on_backdrop(pixels: Pixels, person: Pixels, random: np.random.Generator) -> Pixels:
    rough = cv2.resize(person, pixels.shape[1::-1]) / np.float32(255)
    matte = np.clip((soften(rough, 2) - random.uniform(0.4, 0.75)) * random.uniform(2.5, 12) + 0.5, 0, 1)
    colour = (255, 255, 255) if random.random() < 0.3 else random.uniform((0, 60, 140), (130, 190, 255))
    matte = matte.astype(np.float32)
    return cv2.blendLinear(pixels, np.full_like(pixels, colour), matte, 1 - matte)
