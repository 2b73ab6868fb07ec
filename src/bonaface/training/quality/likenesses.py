"""Faces that are no photograph of a person: statues, dolls, paintings, cartoons and animals."""

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.face import mesh
from bonaface.face.regions import mask_of
from bonaface.training.quality.canvas import (
    COLUMNS,
    ROWS,
    SHAPE,
    UNIT,
    Canvas,
    at,
    blank,
    blur,
    filled,
    oval,
    rounded,
    stroked,
    tinted,
)
from bonaface.training.quality.covers import resize_eyes

_STONES = [(225, 222, 215), (200, 185, 160), (150, 150, 148), (110, 80, 45), (80, 120, 105), (200, 160, 70)]
_SKINS = [(250, 215, 185), (240, 190, 150), (255, 228, 210), (170, 115, 75), (110, 70, 45), (250, 215, 50)]


def _head(canvas: Canvas) -> Floats:
    skull = oval(at((0, -0.35))[0], canvas.between(1.05, 1.2), canvas.between(1.15, 1.4))
    return filled(canvas.points[mesh.OUTLINE], skull)


def _relief(canvas: Canvas, head: Floats) -> Floats:
    """The shading of the face's own mesh, in one material under one lamp."""
    x, y, depth = canvas.face.landmarks[: mesh.MESH_POINTS : 2].T
    width = canvas.between(9, 14)

    def nearness(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.exp(-np.minimum(((first[:, None] - second) / width) ** 2, 20)))

    # Radial basis functions give a smooth surface through the mesh's points.
    rise = depth[mesh.LEFT_EDGE // 2] - depth
    weights = np.linalg.solve(nearness(x, x) * nearness(y, y) + 0.05 * np.eye(len(x)), rise - rise.mean())
    surface = (nearness(ROWS[:, 0], y) * weights.astype(np.float32)) @ nearness(COLUMNS[0], x).T
    inside = blur(mask_of("inner", canvas.points, SHAPE, grow=0.15), 6)
    height = blur(head, 8) * 30 + surface * inside
    down, right = np.gradient(blur(height, 1.2))
    lit = (1 + down * canvas.between(0.1, 0.9) + right * canvas.between(-0.7, 0.7)) / np.sqrt(
        1 + down**2 + right**2
    )
    return np.asarray(0.45 + 0.5 * np.clip(lit, 0, 2) + np.clip(lit, 0, 1.1) ** 12 * canvas.between(0, 0.1))


def _carving(canvas: Canvas) -> Floats:
    """The photo's fine shading, with blank eyes and without the darkness of hair and brows."""
    grey = np.log(cv2.cvtColor(canvas.pixels, cv2.COLOR_RGB2GRAY).clip(0) + 30)
    eyes = blur(mask_of("eyes", canvas.points, SHAPE), 0.7)
    brows = mask_of("brows", canvas.points, SHAPE, grow=0.04, feather=0.04)
    detail = (
        (blur(grey, canvas.between(0.6, 1.3)) - blur(grey, canvas.between(3, 14))) * (1 - eyes) * (1 - brows)
    )
    lids = stroked(
        *(canvas.points[eye[:9] + eye[:8:-1]] for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE)),
        width=1,
        closed=True,
    )
    return np.asarray(
        np.exp(detail * canvas.between(0.4, 1.2)) * (1 - blur(lids, 0.8) * canvas.between(0.15, 0.5))
    )


def statue(canvas: Canvas) -> None:
    """Marble, stone, bronze or a blank shop dummy."""
    head = _head(canvas)
    shade = _carving(canvas) * _relief(canvas, head) ** canvas.between(0.4, 1.2)
    shade *= 1 + canvas.grain(canvas.between(2, 12)) * max(canvas.between(-0.04, 0.09), 0)
    colour = canvas.random.choice(_STONES + _SKINS[:1]) * canvas.between(0.6, 1.1)
    if canvas.chance(0.4):  # Deeper shadows.
        shade = shade ** canvas.between(1.2, 1.8) * 1.1
    body = filled(oval(at((0, 0))[0], 1.35, 1.85), oval(at((0, 2.4))[0], canvas.between(0.8, 1.8), 1.2))
    canvas.paint(tinted(shade, colour), blur(body, 1) if canvas.chance(0.6) else blank() + 1)


def _draw_features(canvas: Canvas, ink: Floats) -> None:
    points, between = canvas.points, canvas.between
    width, height, line = (
        between(0.12, 0.36),
        between(0.06, 0.2 if canvas.chance(0.5) else 0.33),
        between(0.5, 3),
    )
    iris, colour = (
        min(height * between(0.6, 1.2), width * 0.8),
        canvas.random.uniform(0, 150, 3).astype(np.float32),
    )
    for centre in canvas.face.eyes:
        eye = oval(centre, width, height, squareness=between(1.6, 2.1))
        white = filled(eye)
        canvas.paint(ink if height < 0.08 else 245, white)
        canvas.paint(colour, white * filled(oval(centre, iris, iris)))
        canvas.paint(10, white * filled(oval(centre, iris / 2, iris / 2)))
        canvas.paint(255, filled(oval(centre - iris * UNIT * 0.4, iris / 5, iris / 5)) * between(0, 1))
        canvas.paint(ink, stroked(eye[14:], width=line + 1))
    lift = np.array([0, height * UNIT * 0.5])
    canvas.paint(
        ink, stroked(points[mesh.LEFT_BROW] - lift, points[mesh.RIGHT_BROW] - lift, width=between(1, 5))
    )
    mouth = points[mesh.UPPER_LIP] + (points[mesh.OUTER_LIPS] - points[mesh.UPPER_LIP]) * between(0.5, 1.2)
    if canvas.chance(0.6):
        canvas.paint(np.array([between(130, 230), 70, 80], np.float32), filled(mouth))
    canvas.paint(
        ink, stroked(mouth[[0, *range(19, 9, -1)]], points[[98, 2, 327]], width=line) * between(0.4, 1)
    )


def doll(canvas: Canvas) -> None:
    """A mannequin, a doll or a rendered figure: smooth plastic, with painted features."""
    head = _head(canvas) if canvas.chance(0.5) else blur(filled(canvas.points[mesh.OUTLINE]), 2)
    shade = _relief(canvas, head) ** canvas.between(0.4, 1) * _carving(canvas) ** canvas.between(0, 0.5)
    canvas.paint(tinted(shade, canvas.random.choice(_SKINS) * canvas.between(0.75, 1)), head)
    _draw_features(canvas, canvas.skin * 0.2)


def rendered_figure(canvas: Canvas) -> None:
    """A figure of an animated film: the photo, smoothed, with far larger eyes."""
    canvas.pixels = cv2.bilateralFilter(canvas.pixels, 7, canvas.between(25, 60), 4)
    resize_eyes(canvas, canvas.between(0.55, 0.65), canvas.between(0.68, 0.78))
    canvas.pixels = canvas.pixels + (canvas.pixels - blur(canvas.pixels, 1.5)) * canvas.between(0.5, 1.5)


def cartoon(canvas: Canvas) -> None:
    """Flat colours and ink lines."""
    between, ink = canvas.between, canvas.skin * canvas.between(0, 0.4)
    canvas.pixels = (
        canvas.cloth() if canvas.chance(0.5) else tinted(blank() + 1, np.full(3, between(220, 255)))
    )
    hair, hairy = canvas.colour(), canvas.chance(0.75)
    canvas.paint(
        hair, hairy * filled(oval(at((0, between(-0.5, 0.2)))[0], between(1.2, 1.7), between(1.4, 2)))
    )
    skin = (canvas.random.choice(_SKINS + _STONES[:2]) * canvas.random.normal(1, 0.05, 3)).astype(np.float32)
    canvas.paint(skin * 0.85, filled(oval(at((0, 2.2))[0], between(0.3, 0.8), 1)))
    outline = rounded(canvas.points[mesh.OUTLINE[::3]] + canvas.random.normal(0, 2.5, (12, 2)))
    head = filled(outline)
    canvas.paint(tinted(1 - between(0, 0.2) * (_relief(canvas, head) < 0.8).astype(np.float32), skin), head)
    canvas.paint(ink, stroked(outline, width=between(0, 3), closed=True))
    _draw_features(canvas, ink)
    fringe = [(x, between(-1, -0.3)) for x in np.linspace(-1.2, 1.2, canvas.random.integers(3, 12))]
    canvas.paint(hair, hairy * filled(at(*fringe, (1, -1.4), (-1, -1.4))))


def drawing(canvas: Canvas) -> None:
    """The photo as a pencil sketch or a comic."""
    grey = cv2.cvtColor(canvas.pixels, cv2.COLOR_RGB2GRAY)
    edges = (blur(grey, 2) - blur(grey, 0.9)) / (blur(grey, 4) + 20)
    lines = np.clip(edges * canvas.between(15, 40) - 0.4, 0, 1)
    if canvas.chance(0.35):
        canvas.pixels = tinted(1 + canvas.grain(1.5, 8) * 0.03, canvas.random.uniform(220, 250, 3))
    else:
        flat = cv2.medianBlur(canvas.pixels.clip(0, 255).astype(np.uint8), 5).astype(np.float32)
        level, step = cv2.cvtColor(flat, cv2.COLOR_RGB2GRAY) + 1, canvas.between(45, 80)
        canvas.pixels = flat * ((np.floor(level / step) + 0.7) * step / level)[..., None]
    canvas.paint(canvas.between(0, 60), lines)


def animal(canvas: Canvas) -> None:
    """Fur all over, round eyes and a muzzle."""
    between = canvas.between
    coat = canvas.random.choice([*_STONES[:4], (190, 120, 60), (45, 40, 38)]) * between(0.7, 1.1)
    hairs = canvas.grain(between(1, 3), between(1.5, 7)) * between(0.05, 0.2)
    fur = np.exp(hairs + canvas.grain(between(8, 40)) * between(0.05, 0.35)) * _relief(canvas, blank())
    if canvas.chance(0.7):  # Fur grows outwards from the nose.
        right, down = COLUMNS - COLUMNS.mean(), ROWS - ROWS.mean() - 12
        strands = np.exp(canvas.grain(between(1, 2), between(5, 14)) * between(0.08, 0.3))
        fur *= cv2.remap(
            strands, np.abs(np.arctan2(right, down)) * 55, np.hypot(right, down), cv2.INTER_LINEAR
        )
    fur *= 1 + blur(filled(oval(at((0, 1))[0], between(0.4, 0.8), 0.6)), 6) * between(-0.5, 0.7)
    canvas.paint(
        tinted((fur + fur[:, ::-1]) / 2, coat), blur(filled(oval(at((0, 0.4))[0], between(1.2, 2), 2)), 3)
    )
    size, iris, snout = (
        between(0.07, 0.24),
        canvas.random.uniform(0.1, 1) * np.array([190, 150, 60]),
        between(0.45, 1.2),
    )
    for centre in canvas.face.eyes:
        canvas.paint(15, blur(filled(oval(centre, size * 1.3, size * 1.1)), 1.5))
        canvas.paint(iris.astype(np.float32), filled(oval(centre, size, size * 0.85)))
        canvas.paint(8, filled(oval(centre, size * 0.45, size * 0.65)))
        canvas.paint(240, filled(oval(centre - 2, 0.025, 0.025)))
    nose = filled(oval(at((0, snout))[0], between(0.12, 0.35), between(0.1, 0.22)))
    lips = stroked(
        at((-0.5, snout + 0.45), (0, snout + 0.35), (0, snout), (0, snout + 0.35), (0.5, snout + 0.45)),
        width=2,
    )
    canvas.paint(np.array([between(15, 160), 30, 30], np.float32), blur(np.maximum(nose, lips), 1))
