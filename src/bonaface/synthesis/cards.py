"""Made-up identity cards, scanned or photographed, to test with. They follow no real design."""

import string
from dataclasses import dataclass

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Framing, Portrait, align

_WIDTH, _HEIGHT = 1600, 1008
_PORTRAIT = Framing(420, 540, eye_distance=112, eye_height=236)
_PORTRAIT_CORNER = (70, 210)


@dataclass(frozen=True, slots=True, kw_only=True)
class CardDesign:
    grey: bool = True
    lines: float = 0.3
    """The opacity of the security lines across the portrait."""
    ghost_size: float = 0.45
    """Against the main portrait, up to 1.2."""
    ghost_opacity: float = 0.5


def print_card(
    holder: Portrait, ghost: Portrait | None, design: CardDesign, random: np.random.Generator
) -> Pixels:
    """Return a card as a scanner sees it, with the holder's portrait and, if given, a ghost portrait."""
    card = cv2.resize(random.uniform(185, 250, (3, 4, 3)).astype(np.float32), (_WIDTH, _HEIGHT))
    _write(card, "SPECIMEN  IDENTITY CARD", (420, 110), 2, random.uniform(0, 120, 3))
    for row in range(6):
        _write(card, _word(random, 14).lower(), (530, 230 + row * 120), 0.8, (40, 50, 130))
        _write(card, _word(random, int(random.integers(6, 14))), (530, 280 + row * 120), 1.4, (25, 25, 25))
    _inlay(card, holder, _PORTRAIT_CORNER, 1, 1, grey=design.grey)
    if ghost:
        corner = (_WIDTH - 50 - round(_PORTRAIT.width * design.ghost_size), 300)
        _inlay(card, ghost, corner, design.ghost_size, design.ghost_opacity, grey=True)
    return overprint(card, _PORTRAIT.eye_distance, design.lines, random)


def overprint(pixels: Floats, eye_distance: float, opacity: float, random: np.random.Generator) -> Pixels:
    """Print one or two families of fine wavy lines over a picture whose face has this size."""
    height, width = pixels.shape[:2]
    lines, x = np.zeros((height, width), np.uint8), np.arange(0, width + 4, 4)
    for _ in range(random.integers(1, 3)):
        gap, slope = eye_distance * random.uniform(0.08, 0.25), random.uniform(-0.5, 0.5)
        wave = np.sin(x / eye_distance * random.uniform(2, 6) + random.uniform(0, 6)) * random.uniform(
            0.05, 0.2
        )
        tops = np.arange(-width, height + width, gap)
        curves = [np.column_stack([x, top + slope * x + wave * eye_distance]) * 8 for top in tops]
        cv2.polylines(
            lines,
            list(np.array(curves, np.int32)),
            False,
            255,
            max(round(eye_distance / 90), 1),
            cv2.LINE_AA,
            3,
        )
    alpha = lines.astype(np.float32) * (opacity / 255)
    ink = np.full(pixels.shape, random.uniform(70, 220, 3), np.float32)
    return cv2.convertScaleAbs(cv2.blendLinear(ink, pixels.astype(np.float32), alpha, 1 - alpha))


def photograph_card(card: Pixels, random: np.random.Generator, *, turn: float, slant: float) -> Pixels:
    """Return a phone's view of a card on a table, turned and tipped by these degrees."""
    corners = np.array([[0, 0], [_WIDTH, 0], [_WIDTH, _HEIGHT], [0, _HEIGHT]], np.float32)
    axis = random.uniform(0, 2 * np.pi)
    tipped = cv2.Rodrigues(np.radians(slant) * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    turned = cv2.Rodrigues(np.array([0, 0, np.radians(turn)]))[0]
    in_space = (corners - corners.mean(0)) @ (turned @ tipped)[:, :2].T
    seen = in_space[:, :2] / (1 + in_space[:, 2:] / (2 * _WIDTH)) * random.uniform(0.8, 1)
    seen += random.uniform(60, 250, 2) - seen.min(0)
    width, height = (seen.max(0) + random.uniform(60, 250, 2)).astype(int).tolist()
    matrix = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
    table = (random.uniform(40, 200) * random.uniform(0.8, 1.1, 3)).tolist()
    view = cv2.warpPerspective(card, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=table)
    light = random.uniform(0.75, 1, (2, 2, 1)) * random.uniform(0.93, 1, 3)
    lit = cv2.GaussianBlur(view, (0, 0), 0.6) * cv2.resize(light.astype(np.float32), (width, height))
    return np.asarray(cv2.convertScaleAbs(lit + random.standard_normal((height, width, 1), np.float32) * 2))


def _inlay(
    card: Floats, face: Portrait, corner: tuple[int, int], size: float, opacity: float, *, grey: bool
) -> None:
    pixels = cv2.resize(align(face, _PORTRAIT).pixels, None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
    tones = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None] if grey else pixels
    place = card[corner[1] : corner[1] + pixels.shape[0], corner[0] : corner[0] + pixels.shape[1]]
    place += (tones - place) * opacity


def _word(random: np.random.Generator, length: int) -> str:
    return "".join(random.choice(list(string.ascii_uppercase + string.digits + "   "), length))


def _write(
    card: Floats, text: str, start: tuple[int, int], size: float, ink: Floats | tuple[int, ...]
) -> None:
    top, bottom = start[1] - 70, start[1] + 20
    letters = np.zeros((bottom - top, _WIDTH), np.uint8)
    cv2.putText(
        letters, text, (start[0], 70), cv2.FONT_HERSHEY_SIMPLEX, size, 255, round(2 * size), cv2.LINE_AA
    )
    card[top:bottom] += (np.asarray(ink, np.float32) - card[top:bottom]) * (
        letters[..., None] / np.float32(255)
    )
