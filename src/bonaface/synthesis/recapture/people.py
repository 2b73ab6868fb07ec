"""People, cut out of portraits so that they can be relit, dressed and put in any room."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face import Portrait, mesh
from bonaface.face.alignment import transform
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.face.matte import person_matte
from bonaface.synthesis.recapture.canvas import Canvas, blur, recolour, shade, tone

_SIZE, _SPAN = 480, 2.7
_RELIEF_SIZE = 96


@dataclass(frozen=True, slots=True, eq=False)
class Person:
    layers: Pixels
    """RGB and the person's matte, upright and centred on the face."""
    slopes: Floats
    """How steeply the head's surface turns to the right and downwards."""
    points: Points
    """The landmarks, in faces."""
    bounds: Floats
    """Left, top, right and bottom of what `layers` holds of the original photo, in faces."""

    @property
    def skin(self) -> Floats:
        cheek = self.layers[_SIZE // 2 - 8 : _SIZE // 2 + 16, _SIZE // 2 - 40 : _SIZE // 2 + 40, :3]
        return np.asarray(cheek.mean((0, 1)) / 255, np.float32)


def isolate(portrait: Portrait) -> Person:
    """Prepare a bona fide portrait for the simulator."""
    face = region_of(portrait.landmarks)
    pixels, back = Region(face.centre, face.side * _SPAN, face.angle).cut(portrait.pixels, _SIZE)
    points = transform(portrait.points, cv2.invertAffineTransform(back))
    matte = _matte(pixels, points)
    height, width = portrait.pixels.shape[:2]
    bounds = (np.array([[0, 0], [width, height]]) - face.centre).ravel() / face.side
    bounds = np.clip(bounds, -_SPAN / 2, _SPAN / 2)
    slopes = _slopes(matte, points, portrait.landmarks[:, 2] / face.side)
    layers = np.dstack([pixels, np.round(matte * 255).astype(np.uint8)])
    return Person(layers, slopes, (points - (_SIZE - 1) / 2) * _SPAN / _SIZE, bounds)


def _matte(pixels: Pixels, points: Points) -> Floats:
    rough = cv2.resize(person_matte(pixels), (_SIZE, _SIZE))
    # Drawn in a little, so that no rim of the old background shows.
    matte = np.clip((blur(rough, 2.5) - 0.68) * 4, 0, 1)
    return cv2.fillPoly(matte, [np.round(points[mesh.OUTLINE]).astype(np.int32)], 1)


def _slopes(matte: Floats, points: Points, depths: Floats) -> Floats:
    size = (_RELIEF_SIZE, _RELIEF_SIZE)
    inside = (cv2.resize(matte, size) > 0.5).astype(np.uint8)
    body = np.sqrt(np.minimum(cv2.distanceTransform(inside, cv2.DIST_L2, 3), 18)) * 3
    columns, rows = np.clip(points * _RELIEF_SIZE / _SIZE, 0, _RELIEF_SIZE - 1).astype(int).T
    total, count = np.zeros(size, np.float32), np.zeros(size, np.float32)
    np.add.at(total, (rows, columns), (depths.max() - depths) * _RELIEF_SIZE / _SPAN)
    np.add.at(count, (rows, columns), 1)
    relief = blur(body + 0.6 * blur(total, 1.6) / (blur(count, 1.6) + 0.02), 0.8)
    slopes: Floats = np.dstack([np.gradient(-relief, axis=1), np.gradient(-relief, axis=0)])
    return np.asarray(np.clip(slopes, -1.5, 1.5), np.float32)


def draw_person(canvas: Canvas, person: Person) -> tuple[Floats, Floats]:
    """Return the person's photo, as a close lens in a new light might take it, and its matte."""
    # A lens at arm's length enlarges the middle of the face.
    bulge = 1 - canvas.between(0, 0.2) * np.exp(-3 * (canvas.x * canvas.x + canvas.y * canvas.y))
    x, y = canvas.x * bulge * canvas.between(0.96, 1.06), canvas.y * bulge
    layers = person.layers
    if canvas.pixel * _SIZE / _SPAN > 1.7:
        layers = cv2.resize(layers, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    seen = _sample(layers, x, y, cv2.INTER_CUBIC).astype(np.float32) / 255
    image, matte = cv2.cvtColor(seen, cv2.COLOR_RGBA2RGB), np.ascontiguousarray(seen[..., 3])
    if canvas.chance(0.25):
        image = _dress(canvas, image, matte)
    if canvas.chance(0.5):
        image = canvas.paint(image, matte, _relight(canvas, image, _sample(person.slopes, x, y)))
    if canvas.chance(0.12):
        image = _glints(canvas, image, person)
    return image, matte


def _glints(canvas: Canvas, image: Floats, person: Person) -> Floats:
    """Glasses reflect the monitor in front of them."""
    across, down, size = canvas.about(0.025), canvas.about(0.02), canvas.between(0.015, 0.06)
    centres = (person.points[eye].mean(0).tolist() for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE))
    spots = np.minimum(*(canvas.oval(x + across, y + down, size, size * 0.6) for x, y in centres))
    colour = np.array([canvas.between(0.3, 0.9), canvas.between(0.5, 1), 1], np.float32)
    return canvas.paint(image, canvas.cover(spots, softness=0.02) * canvas.between(0.3, 0.8), colour)


def _sample(layers: Floats, x: Floats, y: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    scale, middle = len(layers) / _SPAN, (len(layers) - 1) / 2
    return cv2.remap(
        layers, x * scale + middle, y * scale + middle, interpolation, borderMode=cv2.BORDER_REPLICATE
    )


def _dress(canvas: Canvas, image: Floats, matte: Floats) -> Floats:
    """Most portraits show a suit; most captures do not."""
    collar = canvas.oval(0, 0, canvas.between(0.45, 0.55), canvas.between(0.62, 0.9))
    clothes = np.maximum(0.5 - canvas.y, -collar)
    cloth = shade(_cloth(canvas), 0.75 + 0.5 * cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    return canvas.paint(image, canvas.cover(clothes, softness=0.03) * matte, cloth)


def _cloth(canvas: Canvas) -> Floats:
    weave = 1 + canvas.between(0.05, 0.2) * canvas.field(9) + canvas.between(0, 0.08) * canvas.field(50)
    return shade(canvas.filled(canvas.colour(0.03, 0.8, tint=0.3)), weave)


def draw_hood(canvas: Canvas, image: Floats) -> Floats:
    """A hood or a headscarf. It hides a live person's hair just as it hides the edge of a mask."""
    opening = canvas.oval(0, canvas.between(0, 0.05), canvas.between(0.39, 0.47), canvas.between(0.5, 0.6))
    head = canvas.oval(0, -0.05, canvas.between(0.58, 0.72), canvas.between(0.75, 0.88))
    outline = np.minimum(head, canvas.oval(0, 1.5, 1.2, 1.05)) + 0.015 * canvas.field(8)
    folds = np.sin(opening * canvas.between(15, 45) + 2 * canvas.field(5)) * canvas.between(0.03, 0.2)
    light = 0.55 + 0.45 * np.sqrt(np.clip(np.minimum(opening, -outline) / 0.1, 0, 1)) + folds
    shadow = canvas.cover(np.abs(opening), softness=canvas.between(0.1, 0.3)) * canvas.between(0.3, 1.2)
    hood = canvas.cover(np.maximum(outline, -opening), softness=0.01)
    return canvas.paint(shade(image, 1 - shadow), hood, shade(_cloth(canvas), light))


def _relight(canvas: Canvas, image: Floats, slopes: Floats) -> Floats:
    angle, strength = canvas.between(0, 2 * math.pi), canvas.between(0, 0.45)
    across, down = cv2.split(slopes)
    facing = across * math.cos(angle) + down * math.sin(angle)
    steepness = across * across + down * down
    light = 1 + strength * facing - canvas.between(0, 0.15) * steepness
    if canvas.chance(0.25):  # A lamp or a window behind the person lights only the rim.
        light = canvas.between(0.3, 0.7) + np.square(np.maximum(facing, 0)) * canvas.between(0, 0.5)
    if canvas.chance(0.4):  # Light from above leaves the neck in shadow.
        under_chin = canvas.cover(
            np.maximum(-canvas.oval(0, 0, 0.43, 0.5), canvas.oval(0, 0.4, 0.35, 0.3)), softness=0.1
        )
        light *= 1 - under_chin * canvas.between(0.1, 0.5)
    gamma = math.exp(canvas.between(-0.35, 0.45))
    image = shade(tone(image, gamma), np.clip(light, 0.2, 1.5) * canvas.between(0.8, 1.15))
    if canvas.chance(0.35):  # Daylight or a monitor on one side, and a warm lamp on the other.
        cold = canvas.about(0.1) * np.clip(facing + canvas.about(0.3), -1, 1)
        image = image * cv2.merge([1 - cold, np.ones_like(cold), 1 + 1.3 * cold])
    if canvas.chance(0.35):
        shine = np.exp(-14 * (steepness - 0.5 * facing + 0.0625)) * canvas.between(0.05, 0.35)
        image = canvas.paint(image, shine, np.ones(3, np.float32))
    return recolour(image, saturation=canvas.between(0.55, 1.1), gains=canvas.colour(1, 1, tint=0.05))


def draw_hand(canvas: Canvas, image: Floats, skin: Floats) -> Floats:
    """Fingers whose tips are at the canvas's origin and whose hand lies along its x axis."""
    fingers = int(canvas.rng.choice([1, 1, 2, 3, 4]))
    width, length = canvas.between(0.055, 0.09), canvas.between(0.35, 0.6)
    colour = canvas.filled(skin * canvas.colour(0.6, 1, tint=0.04))
    palm = canvas.box(length * 0.8, -0.3, 3, 0.3, radius=0.28)
    parts = [(palm, 0.25)]
    for place in range(fingers):
        offset = (place - (fingers - 1) / 2) * width * 2.1
        finger = canvas.moved(canvas.about(0.05), offset, angle=canvas.about(0.15))
        parts.append((finger.box(0, -width, length + 0.2, width, radius=width), width))
    roundness = np.maximum.reduce([-shape / depth for shape, depth in parts])
    light = 0.55 + 0.45 * np.sqrt(np.clip(roundness, 0, 1)) + 0.05 * canvas.field(24)
    outline = np.minimum.reduce([shape for shape, _ in parts])
    image = shade(image, 1 - 0.35 * canvas.cover(outline, softness=0.12))
    return canvas.paint(image, canvas.cover(outline), shade(colour, light))
