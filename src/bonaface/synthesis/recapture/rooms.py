"""What lies behind a person or an attack: a part of a photo, or a drawn room."""

from collections.abc import Sequence

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.synthesis.recapture.canvas import Canvas, blur, recolour, shade


def draw_room(canvas: Canvas, scenes: Sequence[Pixels]) -> Floats:
    """Doors, windows and pictures have straight edges too, so that an edge alone is no sign of an attack."""
    if canvas.chance(0.35):  # Most selfies are taken before a plain wall.
        plaster = (
            1 + canvas.between(0.02, 0.12) * canvas.field(2) + canvas.between(0, 0.01) * canvas.field(60)
        )
        return shade(canvas.filled(canvas.colour(0.35, 0.95, tint=0.1)), plaster)
    if scenes and canvas.chance(0.8):
        room = _part_of(canvas, scenes, 0.3 if canvas.chance(0.25) else 0.75, 1)
        room = recolour(room, saturation=canvas.between(0.3, 1.3), gains=canvas.colour(1, 1, tint=0.06))
        room = np.maximum(room + (room - blur(room, 1.2)) * canvas.between(0, 1.5), 0)
    else:
        room = canvas.filled(canvas.colour(0.35, 1, tint=0.07))
    wall = canvas.moved(angle=canvas.about(0.1)).slanted(0.1)
    for _ in range(canvas.rng.choice([0, 0, 1, 1, 2, 3])):
        room = _furnish(wall, room, scenes)
    if canvas.chance(0.2):
        room = _clutter(canvas, room)
    room = shade(room, 1 + canvas.between(0, 0.14) * canvas.field(3))
    return blur(room, canvas.between(0.5, 2.5)) if canvas.chance(0.2) else room


def mirror_room(canvas: Canvas, image: Floats, scenes: Sequence[Pixels], strength: float) -> Floats:
    """Glass and glossy paper reflect the room, most visibly in the picture's dark parts."""
    room = blur(draw_room(canvas, scenes), canvas.between(0.5, 3))
    mirrored: Floats = image + room * room * (1 - image) * (strength * canvas.between(0.15, 0.55))
    return mirrored


def _clutter(canvas: Canvas, room: Floats) -> Floats:
    """Shelves, lamps, cables and the corners of the ceiling: many small things with sharp edges."""
    room, size = room.copy(), canvas.size
    for _ in range(canvas.rng.integers(3, 25)):
        centre = canvas.rng.uniform(0, size, 2).tolist()
        length = size * canvas.between(0.04, 0.7)
        width = length * canvas.between(0.2, 1) * 0.4 if canvas.chance(0.5) else canvas.between(1, 4)
        angle = canvas.about(5) + (canvas.between(0, 180) if canvas.chance(0.25) else 90 * canvas.chance(0.5))
        corners = np.round(cv2.boxPoints((centre, (length, width), angle)) * 8).astype(np.int32)
        cv2.fillConvexPoly(room, corners, canvas.colour(0.03, 1.1, tint=0.15).tolist(), shift=3)
    return blur(room, 0.55)


def _furnish(wall: Canvas, room: Floats, scenes: Sequence[Pixels]) -> Floats:
    x, y = wall.between(-1.6, 1.6), wall.between(-1.6, 1)
    half_width, half_height = wall.between(0.1, 0.9), wall.between(0.1, 0.7) + 2 * wall.chance(0.4)
    if wall.chance(0.2):
        wall = wall.moved(angle=wall.between(1, 2.1))
    shape = wall.box(x - half_width, y - half_height, x + half_width, y + half_height)
    if scenes and wall.chance(0.4):
        inside = _part_of(wall, scenes, 0.5, 1)
    else:
        inside = wall.filled(wall.colour(0.05, 1.2, tint=0.15))
        if wall.chance(0.4):  # Curtains and blinds are striped, as moire is.
            along, folds = (wall.x, wall.between(0, 3)) if wall.chance(0.7) else (wall.y, 0)
            stripes = along * wall.between(12, 120) + folds * np.sin(along * wall.between(5, 25))
            inside = shade(inside, 1 + wall.between(0.04, 0.4) * np.sin(stripes + wall.field(4)))
        elif wall.chance(0.3):
            inside = wall.paint(inside, wall.lettering(wall.between(0.05, 0.3)), wall.colour())
    if wall.chance(0.5):
        room = wall.paint(room, wall.cover(shape - wall.between(0.01, 0.12)), wall.colour(tint=0.1))
    return wall.paint(room, wall.cover(shape), inside)


def _part_of(canvas: Canvas, scenes: Sequence[Pixels], smallest: float, largest: float) -> Floats:
    scene = scenes[int(canvas.rng.integers(len(scenes)))]
    side = max(1, round(min(scene.shape[:2]) * canvas.between(smallest, largest)))
    top, left = (canvas.rng.integers(length - side + 1) for length in scene.shape[:2])
    part = cv2.resize(scene[top : top + side, left : left + side], (canvas.size, canvas.size))
    return (part[:, ::-1] if canvas.chance(0.5) else part).astype(np.float32) / 255
