"""Simulated portrait studios. Both contributors of a morph visit the same one, and so does its real twin."""

from dataclasses import replace

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait
from bonaface.face.matte import person_matte
from bonaface.face.regions import mask_of, soften
from bonaface.synthesis.delivery import print_and_scan, recompress
from bonaface.synthesis.retouching import sharpen, to_pixels


def retouched(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """Airbrushed skin and drawn-in features, often on a new backdrop, and perhaps a scan of a print."""
    pixels, unit = _airbrushed(portrait, random), portrait.eye_distance
    if random.random() < 0.3:  # A soft-focus filter is itself a blend of two pictures.
        glow, share = soften(pixels, random.uniform(0.015, 0.05) * unit), random.uniform(0.15, 0.45)
        pixels = cv2.addWeighted(pixels, 1 - share, glow, share, 0)
    if random.random() < 0.4:
        pixels = _on_backdrop(pixels, random)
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
    room = random.uniform(0.01, 0.05)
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
    brush = skin * np.clip(pressure, 0, 1) * np.exp(-((edges / random.uniform(14, 50)) ** 2))
    pores = random.choice([0, 0.4]) * (pixels - cv2.GaussianBlur(pixels, (0, 0), unit / 110))
    shading = random.uniform(-0.2, 0.55) * (smooth - evened(0.25))
    brush = brush.astype(np.float32)
    painted = cv2.blendLinear(to_pixels(smooth + pores - shading), portrait.pixels, brush, 1 - brush)
    drawn = sharpen(painted, random.uniform(0.02, 0.08) * unit, random.uniform(-0.25, 0.7))
    return cv2.blendLinear(drawn, painted, features, 1 - features)


def _on_backdrop(pixels: Pixels, random: np.random.Generator) -> Pixels:
    rough = cv2.resize(person_matte(pixels), pixels.shape[1::-1])
    matte = np.clip((soften(rough, 2) - random.uniform(0.4, 0.75)) * random.uniform(2.5, 12) + 0.5, 0, 1)
    colour = (255, 255, 255) if random.random() < 0.3 else random.uniform((0, 60, 140), (130, 190, 255))
    matte = matte.astype(np.float32)
    return cv2.blendLinear(pixels, np.full_like(pixels, colour), matte, 1 - matte)
