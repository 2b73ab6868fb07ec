"""What paper and screens do to a picture. `strength` runs from a faultless copy (0) to a poor one (1)."""

import math

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.synthesis.recapture.canvas import Canvas, blur, glow, recolour, shade, tone


def on_paper(sheet: Canvas, picture: Floats, strength: float) -> Floats:
    """Ink's small gamut, its dots and bands, and the shading, creases and gloss of a sheet."""
    saturation = 0 if sheet.chance(0.04) else 1 + strength * sheet.between(-0.55, 0.25)
    gains = sheet.colour(1, 1, tint=0.06 * strength)
    ink = recolour(_soften(sheet, picture, strength), saturation=saturation, gains=gains)
    ink = tone(ink * (1 + strength * sheet.between(0, 0.2)), math.exp(strength * sheet.between(-0.45, 0.35)))
    if sheet.chance(0.25):
        dots = sheet.moved(angle=sheet.between(0, math.pi))
        rate = 2 * math.pi / (sheet.pixel * sheet.between(1.6, 4))
        ink = _texture(
            ink, np.sin(dots.x * rate) * np.sin(dots.y * rate) * sheet.between(0.06, 0.2) * strength
        )
    if sheet.chance(0.35):
        bands = sheet.rng.standard_normal((1, 256), dtype=np.float32) * 0.07 * strength
        along = (sheet.x if sheet.chance(0.5) else sheet.y) * sheet.between(12, 50) + 128
        ink = _texture(ink, cv2.remap(bands, along, along * 0, cv2.INTER_LINEAR))
    ink = _texture(ink, sheet.field(sheet.size // 2) * sheet.between(0, 0.05) * strength)
    # No ink is as black as a shadow, and no paper as white as a lamp.
    black = sheet.colour(0.08, 0.3, tint=0.14) * strength
    white = 1 - strength * (1 - sheet.colour(0.7, 1, tint=0.04))
    page = cv2.transform(ink, np.column_stack([np.diag(white - black), black]))
    light = 1 + strength * (sheet.about(0.1) * sheet.x + sheet.about(0.15) * sheet.x * sheet.x)
    for _ in range(sheet.rng.choice([0, 0, 0, 1, 3])):
        crease = sheet.moved(sheet.about(0.4), sheet.about(0.4), angle=sheet.between(0, math.pi)).x
        light += sheet.about(0.09) * np.tanh(crease * 70) * np.exp(-4 * np.abs(crease))
    page = shade(page, np.clip(light, 0.5, 1.3))
    return _glare(sheet, page, strength) if sheet.chance(0.4) else page


def on_screen(screen: Canvas, picture: Floats, strength: float) -> Floats:
    """A display's cold light, burnt highlights and moire, and the room that its glass reflects."""
    warmth = strength * screen.between(-0.17, 0.05)
    gains = np.exp(np.array([warmth, screen.about(0.03) * strength, -warmth], np.float32))
    saturation = 1 + strength * screen.between(-0.35, 0.45)
    image = recolour(_soften(screen, picture, strength), saturation=saturation, gains=gains)
    exposure = 1 + strength * screen.between(-0.1, 0.55)
    image = tone(image * exposure, math.exp(strength * screen.between(-0.3, 0.5)))
    image += glow(image * image) * (strength * screen.between(0, 0.2))
    image = screen.paint(image, np.full_like(screen.x, strength * screen.between(0, 0.14)), _daylight(screen))
    for _ in range(screen.rng.choice([0, 1, 1, 2])):
        image = _moire(screen, image, strength)
    if screen.chance(0.25):  # From close by, the display's own pixels show.
        grid = screen.moved(angle=screen.about(0.06)).slanted(0.04)
        rate = 2 * math.pi / (screen.pixel * screen.between(1.3, 3.6))
        lines = np.sin(grid.x * rate) + screen.between(0, 1) * np.sin(grid.y * rate)
        image = shade(image, 1 + lines * (strength * screen.between(0.03, 0.1)))
    if screen.chance(0.25):
        mirrored = screen.moved(screen.about(0.7), screen.about(0.7), angle=screen.about(0.3))
        window = mirrored.box(-screen.between(0.1, 1), -screen.between(0.1, 1), 0.3, screen.between(0.1, 2))
        cover = screen.cover(window, softness=screen.between(0, 0.2)) * screen.between(0.06, 0.3) * strength
        image = screen.paint(image, cover, _daylight(screen))
    return _glare(screen, image, strength) if screen.chance(0.35) else image


def _daylight(canvas: Canvas) -> Floats:
    return np.array([canvas.between(0.55, 1), canvas.between(0.8, 1), 1], np.float32)


def _soften(canvas: Canvas, picture: Floats, strength: float) -> Floats:
    return blur(picture, 0.3 + strength * canvas.between(0, 0.9)) if canvas.chance(0.5) else picture


def _texture(ink: Floats, pattern: Floats) -> Floats:
    """Ink varies most in the middle tones."""
    return ink + shade(ink * (1 - ink), pattern * 2)


def _moire(screen: Canvas, image: Floats, strength: float) -> Floats:
    """The beat of the display's grid with the sensor's: curved stripes, shifted in each colour."""
    period = math.exp(screen.between(math.log(2.2), math.log(22)))
    stripes = screen.moved(angle=screen.rng.choice([0, math.pi / 2, screen.between(0, math.pi)]))
    rate = 2 * math.pi / (screen.pixel * period)
    phase = stripes.slanted(0.12, bend=0.25).x * rate + screen.field(3) * screen.between(0, 4)
    depth = strength * screen.between(0.02, 0.09) * np.clip(1 + 0.5 * screen.field(3), 0, 2)
    shift = screen.between(0, 2.1) * screen.chance(0.6)
    return np.asarray(
        image * cv2.merge([1 + depth * np.sin(phase + channel * shift) for channel in range(3)])
    )


def _glare(canvas: Canvas, image: Floats, strength: float) -> Floats:
    """A lamp's reflection, which ignores the shape of the face that it falls on."""
    spot = canvas.moved(canvas.about(0.45), canvas.about(0.5), angle=canvas.between(0, math.pi))
    across, along = spot.x / canvas.between(0.05, 0.45), spot.y / canvas.between(0.15, 1.5)
    gleam = np.exp(-across * across - along * along) * (1 + canvas.between(0, 0.2) * canvas.field(30))
    return canvas.paint(image, np.clip(gleam * canvas.between(0.25, 1) * strength, 0, 1), _daylight(canvas))
