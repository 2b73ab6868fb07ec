"""Things that hide a face, and things that are worn on one without hiding it."""

import cv2
import numpy as np

from bonaface.arrays import Floats, Points
from bonaface.face import mesh
from bonaface.training.quality.canvas import (
    COLUMNS,
    ORIGIN,
    ROWS,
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

_HAIR = [(22, 20, 20), (22, 20, 20), (70, 48, 35), (130, 80, 48), (190, 160, 110), (175, 170, 165)]
_JAW = [361, 288, 397, 379, 400, 152, 176, 150, 172, 58, 132]


def face_mask(canvas: Canvas) -> None:
    """A surgical, cloth or cup mask, a scarf or a veil, worn over the nose or under it."""
    points, between = canvas.points, canvas.between
    top = between(0.05, 0.5) if canvas.chance(0.85) else (points[mesh.NOSE_BASE, 1] - ORIGIN[1]) / UNIT
    peak = np.array([points[5, 0], ORIGIN[1] + top * UNIT])
    narrow, sag = between(0.7, 1.08), between(0, 0.45) * UNIT
    sides = [[peak[0] + (points[edge, 0] - peak[0]) * narrow, peak[1] + sag] for edge in (234, 454)]
    jaw = peak + (points[_JAW] - peak) * (narrow, between(0.92, 1.15))
    if canvas.chance(0.2):
        jaw = at((1.3, 0.8), (between(0.8, 1.8), 3), (-between(0.8, 1.8), 3), (-1.3, 0.8))
    alpha = filled(rounded(np.array([sides[0], sides[0], peak, sides[1], sides[1], *jaw])))
    across = (COLUMNS - float(peak[0])) / UNIT
    shade = 1 - between(0, 0.3) * across**2 + between(-0.15, 0.15) * np.tanh(across * between(1, 15))
    if canvas.chance(0.5):
        pleats = (ROWS + across**2 * between(-8, 14)) / between(7, 16)
        shade *= 1 - between(0.05, 0.3) * (pleats - np.floor(pleats)) ** 2
    cloth = canvas.cloth() * shade[..., None]
    if canvas.chance(0.15):
        cloth[filled(oval(at((between(-0.6, 0.6), between(0.8, 1.2)))[0], 0.2, 0.2)) > 0.5] = canvas.colour()
    straps = [np.array([sides[0], points[127]]), np.array([sides[1], points[356]])]
    canvas.paint(canvas.colour(), stroked(*straps, width=between(0.3, 2)))
    canvas.lay(cloth, alpha)


def _lenses(canvas: Canvas) -> list[Points]:
    width, height, drop = canvas.between(0.33, 0.5), canvas.between(0.2, 0.42), canvas.between(-0.03, 0.12)
    lens = oval(np.zeros(2), width, height, squareness=canvas.between(2, 4.5))
    lens[:, 0] += lens[:, 1] * canvas.between(-0.2, 0.2)
    left, right = at((-0.53, drop), (0.53, drop)) + np.array([canvas.between(-2, 2), 0])
    return [left + lens * (-1, 1), right + lens]


def _frame(canvas: Canvas, lenses: list[Points], width: float) -> None:
    arms = [np.array([lens[26], canvas.points[ear]]) for lens, ear in zip(lenses, (127, 356), strict=True)]
    bridge = np.array([lenses[0][16], lenses[1][16]])
    alpha = stroked(*lenses, *arms, bridge, width=width, closed=True)
    canvas.paint(canvas.colour() if canvas.chance(0.4) else canvas.between(5, 50), alpha)


def sunglasses(canvas: Canvas) -> None:
    """Dark, graded or mirrored lenses, through which little or nothing of the eyes shows."""
    lenses = _lenses(canvas)
    alpha = filled(*lenses)
    glass = tinted(
        1 + (ROWS - ORIGIN[1].item()) * canvas.between(0, 0.04), canvas.random.uniform(0.6, 1.3, 3)
    )
    glass *= canvas.between(4, 45)
    if canvas.chance(0.45):
        glass += canvas.cloth() * np.clip(canvas.grain(25), 0, 1)[..., None] * canvas.between(0.1, 0.7)
    elif canvas.chance(0.2):
        glass = canvas.cloth()
    canvas.lay(glass + canvas.pixels * max(canvas.between(-0.15, 0.2), 0), alpha)
    _frame(canvas, lenses, canvas.between(0.5, 4))


def spectacles(canvas: Canvas) -> None:
    """Clear or faintly tinted lenses, some with reflections, in thin or heavy frames."""
    lenses = _lenses(canvas)
    alpha = filled(*lenses)
    canvas.paint(0, alpha * max(canvas.between(-0.3, 0.3), 0))
    sheen = np.clip(canvas.grain(canvas.between(5, 20)) - canvas.between(0, 1.5), 0, 1)
    canvas.paint(
        canvas.random.uniform(170, 255, 3).astype(np.float32), alpha * sheen * canvas.between(0, 0.6)
    )
    _frame(canvas, lenses, canvas.between(0.5, 4))


def hand(canvas: Canvas, target: Points | None = None) -> None:
    """A hand in the face's own colour, over the mouth, an eye or both eyes."""
    between = canvas.between
    if target is None:
        target = at((between(-0.3, 0.3), between(0.8, 1.3)), (between(-0.7, 0.7), between(-0.1, 0.4)))[
            int(canvas.chance(0.4))
        ]
    heading = between(-2, 2) - np.pi / 2
    along, across = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]]) * UNIT
    width, spread, curl = between(0.26, 0.38), max(between(-0.15, 0.15), 0), between(-0.2, 0.2)
    knuckles = target - along * between(-0.1, 0.7)
    alpha = stroked(np.array([knuckles - along * 0.35, knuckles - along * 0.7]), width=width * UNIT * 4)
    alpha = np.maximum(alpha, stroked(np.array([knuckles, knuckles - along * 4]), width=width * UNIT * 3))
    shade, creases = 0.55 + 0.45 * blur(alpha, 5), []
    for place, length in ((-1.5, 1.0), (1.5, 1.15), (-0.5, 1.25), (0.5, 1.35), (2.3, 0.6)):
        root = knuckles + across * place * width - along * (0.7 if place > 2 else 0)
        middle = root + (along + across * place * spread) * length * 0.55
        tip = middle + (along + across * (place * spread + curl)) * length * between(0.3, 0.5)
        finger = stroked(np.array([root, middle, tip]), width=width * UNIT)
        beyond = np.clip(((COLUMNS - root[0]) * along[0] + (ROWS - root[1]) * along[1]) / UNIT**2 * 4, 0, 1)
        roundness = 1 - between(0.4, 1.1) * (1 - blur(finger, 2.5))
        shade += (roundness - shade) * finger * np.maximum(beyond, 1 - alpha)
        alpha = np.maximum(alpha, finger)
        creases += [np.array([joint - across * 0.08, joint + across * 0.08]) for joint in (middle, tip)]
    shade *= 1 - blur(stroked(*creases, width=2), 1) * between(-0.1, 0.3)
    shade *= 1 + canvas.grain(30) * between(0.02, 0.1) + canvas.grain(4) * between(0, 0.04)
    colour = canvas.skin * between(0.8, 1.2) * canvas.random.normal(1, 0.03, 3)
    # Shadows on skin are redder than its lit parts.
    skin = cv2.merge(
        [np.abs(shade) ** power * float(c) for power, c in zip((0.85, 1.1, 1.2), colour, strict=True)]
    )
    canvas.lay(skin, alpha)


def hand_beside_face(canvas: Canvas) -> None:
    hand(canvas, at((canvas.between(-1.5, 1.5), canvas.between(2.2, 2.8)))[0])


def thing(canvas: Canvas) -> None:
    """A phone, a card, a cup or a sticker, anywhere on the face."""
    between = canvas.between
    outline = oval(np.zeros(2), between(0.3, 1.2), between(0.25, 0.8), squareness=between(1.5, 9))
    turn = cv2.getRotationMatrix2D((0, 0), between(0, 180) * canvas.chance(0.7), 1)[:, :2]
    canvas.lay(canvas.cloth(), filled(outline @ turn + at((between(-1, 1), between(-0.3, 1.7)))))


def hat(canvas: Canvas) -> None:
    """A cap or a woollen hat, with its edge anywhere from the hairline to the brows."""
    between = canvas.between
    edge, droop, width = between(-1.05, -0.15), between(-0.15, 0.35), between(1.15, 1.8)
    brim = [(x * width, edge + droop * x * x) for x in (-1, -1, -0.5, 0, 0.5, 1, 1)]
    alpha = filled(rounded(at(*brim, (width * 0.9, -1.6), (0, -between(1.9, 2.6)), (-width * 0.9, -1.6))))
    canvas.paint(0, np.roll(blur(alpha, 4), canvas.random.integers(14), 0) * between(0, 0.5))
    ribs = 1 + np.sin(COLUMNS * between(0.8, 2.5)) * max(between(-0.15, 0.2), 0)
    canvas.lay(canvas.cloth() * ribs[..., None], alpha)


def headscarf(canvas: Canvas) -> None:
    """Cloth over the hair, ears and neck, which leaves the face free."""
    centre = canvas.points[mesh.NOSE_TIP]
    opening = centre + (canvas.points[mesh.OUTLINE] - centre) * (
        canvas.between(0.85, 1),
        canvas.between(0.9, 1.05),
    )
    head = filled(oval(at((0, 0.2))[0], canvas.between(1.35, 1.7), 2), oval(at((0, 2.6))[0], 1.8, 1.4))
    canvas.lay(canvas.cloth(), head * (1 - filled(opening)))


def beard(canvas: Canvas) -> None:
    """A beard and moustache of any colour. The lower lip shows."""
    points, between = canvas.points, canvas.between
    jaw = points[_JAW] + np.outer(np.sin(np.linspace(0, np.pi, len(_JAW))), (0, between(0, 0.8) * UNIT))
    cheeks = points[[93, 207, 203, 2, 423, 427, 323]] + (0, between(0, 3))
    alpha = blur(filled(np.concatenate([jaw, cheeks])), between(2, 4))
    strands = canvas.grain(1.3, between(1.5, 6))
    lips = blur(filled(points[mesh.OUTER_LIPS] + (0, between(0, 2))), 1)
    alpha = np.clip(alpha * between(0.9, 1.6) + strands * alpha * 0.25 - 0.15, 0, 1) * (1 - lips)
    shade = np.exp(strands * between(0.1, 0.3) + canvas.grain(14) * 0.15)
    canvas.paint(tinted(shade, canvas.random.choice(_HAIR) * between(0.6, 1.3)), alpha * between(0.7, 1))


def fringe(canvas: Canvas) -> None:
    """Hair down to the brows."""
    between = canvas.between
    strands, lean = canvas.grain(between(1.2, 2.5), between(30, 90)), between(-0.25, 0.25)
    tips = (
        ORIGIN[1].item()
        - between(0.22, 0.5) * UNIT
        + (COLUMNS - COLUMNS.mean()) * lean
        + strands * between(1, 4)
    )
    alpha = np.clip((tips - ROWS) / 4, 0, 1) * blur(filled(oval(at((0, -0.3))[0], 1.35, 1.6)), 2)
    shade = np.exp(strands * between(0.04, 0.22) + canvas.grain(40, 25) * 0.25)
    canvas.paint(tinted(shade, canvas.random.choice(_HAIR) * between(0.6, 1.3)), alpha)


def resize_eyes(canvas: Canvas, wider: float, taller: float) -> None:
    """Swell the eyes or, below 0, shrink them. At 0.5 their middle is twice as large."""
    columns, rows = COLUMNS.copy(), ROWS.copy()
    for x, y in canvas.face.eyes.tolist():
        pull = np.exp(-(((COLUMNS - x) / 22) ** 2) - ((ROWS - y) / (24 if taller > 0 else 7)) ** 2)
        columns -= (COLUMNS - x) * pull * wider
        rows -= (ROWS - y) * pull * taller
    canvas.pixels = cv2.remap(canvas.pixels, columns, rows, cv2.INTER_CUBIC)


def close_eyes(canvas: Canvas) -> None:
    """Draw each upper lid down to the lower one, with its lashes."""
    rows, lashes = ROWS.copy(), []
    height = canvas.between(0.1, 0.45)
    for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE):
        lower, upper = canvas.points[eye[:9]], canvas.points[[eye[0], *eye[9:], eye[8]]]
        bottom, top = (np.interp(COLUMNS[0], *lid[np.argsort(lid[:, 0])].T) for lid in (lower, upper))
        gap = np.maximum(bottom - top, 0)
        margin = np.minimum(gap, 2.2)
        seam, start, end = bottom - gap * height, top - margin - 2, bottom + margin / 2 + 1
        above = start + (ROWS - start) * 2 / (seam - start)
        below = end - (end - ROWS) / np.maximum(end - seam, 1)
        inside = (start < ROWS) & (end > ROWS) & (gap > 0.3)
        rows = np.where(inside, np.where(seam > ROWS, above, below), rows).astype(np.float32)
        lashes.append(lower + (upper - lower) * height)
    canvas.pixels = cv2.remap(canvas.pixels, COLUMNS, rows, cv2.INTER_LINEAR)
    line = blur(stroked(*lashes, width=canvas.between(1, 3)), canvas.between(0.5, 1.3))
    canvas.paint(canvas.skin * 0.15, line * canvas.between(0.65, 1))


def glare(canvas: Canvas) -> None:
    """A lamp mirrored in a card's laminate: a spot or a streak that fades out to its edge."""
    between = canvas.between
    (x, y), turn = at((between(-1.2, 1.2), between(-0.9, 1.7)))[0].tolist(), between(0, np.pi)
    cosine, sine, radius = float(np.cos(turn)), float(np.sin(turn)), between(0.2, 1.1) * UNIT
    along = ((COLUMNS - x) * cosine + (ROWS - y) * sine) / (radius * float(np.exp(between(0, 1.5))))
    across = ((ROWS - y) * cosine - (COLUMNS - x) * sine) / radius
    light = np.exp(-((along**2 + across**2) ** between(1, 2.5))) * between(0.6, 1.5)
    if canvas.chance(0.5):
        canvas.pixels = np.minimum(canvas.pixels + light[..., None] * 220, 255)
    else:
        canvas.paint(canvas.random.uniform(238, 255, 3).astype(np.float32), np.minimum(light, 1))
    canvas.glare = np.clip(light * 4 - 1.5, 0, 1)


def security_lines(canvas: Canvas) -> None:
    """The fine wavy lines that are printed across the portrait on a card."""
    lines: Floats = blank()
    for _ in range(canvas.random.integers(1, 3)):
        wave = np.sin(COLUMNS / canvas.between(5, 30) + canvas.between(0, 6)) * canvas.between(0, 10)
        phase = (ROWS + COLUMNS * canvas.between(-1, 1) + wave) / canvas.between(0.6, 3)
        lines = np.maximum(lines, np.clip(np.sin(phase) * 2 - 1, 0, 1))
    canvas.paint(canvas.random.uniform(40, 255, 3).astype(np.float32), lines * canvas.between(0.1, 0.45))
