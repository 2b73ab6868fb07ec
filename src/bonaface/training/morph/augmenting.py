"""Training batches: the same patch of a real head and of its morph, through the same random camera."""

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.morph.view import CELL, HEAD, HEAD_CELLS, skin_level
from bonaface.face.alignment import similarity
from bonaface.synthesis.cards import overprint
from bonaface.synthesis.delivery import recompress
from bonaface.synthesis.retouching import sharpen, to_pixels
from bonaface.training.morph.examples import AREA_STEP, Example

_MARGIN = 12


def patch_pair(
    example: Example,
    side: int,
    widths: tuple[int, int],
    random: np.random.Generator,
    *,
    disguises: bool = False,
) -> tuple[Pixels, Floats, Floats]:
    """Return two patches, real first, the skin's colour for each, and how far each cell is morphed.

    They are cut from a head whose width lies between `widths`.
    """
    zoom = random.uniform(*widths) / HEAD.width
    size = (round(side / zoom), round(side / zoom))
    area = example.area * cv2.resize(HEAD_CELLS, example.area.shape[::-1]) / np.float32(255)
    centre = _pick_centre(area, size, random)
    start = np.maximum(centre - np.array(size) // 2 - _MARGIN, 0)
    end = centre + np.array(size) // 2 + _MARGIN
    middle = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    placing = similarity(centre, random.normal(0, 0.05), np.exp(random.normal(0, 0.06)), middle)
    if random.random() < 0.5:
        placing[0] = [0, 0, size[0] - 1] - placing[0]

    shared_seed = int(random.integers(2**32))
    patches, levels = [], []
    for is_morph, head in enumerate(example.heads):
        draw = np.random.default_rng(shared_seed)
        patch = head[start[1] : end[1], start[0] : end[0]]
        mixing, curve = _colour_change(draw)
        level = cv2.LUT(cv2.transform(skin_level(head).astype(np.uint8)[None, None], mixing), curve).ravel()
        captured = _captured(cv2.LUT(cv2.transform(patch, mixing), curve), example.eye_distance, draw)
        if disguises:
            captured = _disguised(captured, np.random.default_rng([shared_seed, 1]), is_morph=bool(is_morph))
        step = np.array(patch.shape[1::-1]) / captured.shape[1::-1]
        seen = _placed(captured, placing, step, start, size, cv2.INTER_CUBIC)
        patches.append(cv2.resize(seen, (side, side), interpolation=cv2.INTER_AREA))
        levels.append(level * np.float32(np.exp(draw.normal(0, 0.1))))
    cells = _placed(area, placing, np.full(2, AREA_STEP), np.zeros(2), size, cv2.INTER_LINEAR)
    cells = cv2.resize(cells, (side // CELL, side // CELL), interpolation=cv2.INTER_AREA)
    return np.stack(patches), np.stack(levels), cells


def _pick_centre(area: Floats, size: tuple[int, int], random: np.random.Generator) -> Floats:
    y, x = np.indices(area.shape) * AREA_STEP
    near_eyes = np.exp(
        -(((np.abs(x - HEAD.width / 2) - 45) / 40) ** 2) - ((y - HEAD.eye_height - 10) / 40) ** 2
    )
    chances = np.cumsum(area * (1 + 3 * near_eyes) + 1e-6)
    place = np.searchsorted(chances, random.random() * chances[-1])
    half = np.array(size) // 2
    return np.array([x.flat[place], y.flat[place]]).clip(half, (HEAD.width, HEAD.height) - half)


def _placed(
    values: Floats, placing: Floats, step: Floats, start: Floats, size: tuple[int, int], interpolation: int
) -> Floats:
    """Warp values that sample the head every `step` pixels from `start`."""
    matrix = np.column_stack([placing[:, :2] * step, placing @ [*(start + (step - 1) / 2), 1]])
    return cv2.warpAffine(values, matrix, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)


def _colour_change(random: np.random.Generator) -> tuple[Floats, Pixels]:
    saturation = 0 if random.random() < 0.1 else random.uniform(0.55, 1.3)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    if saturation:
        mixing += random.normal(0, 0.025, (3, 3))
    tones = np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.22))
    tones += random.uniform(-0.06, 0.06) * np.sin(2 * np.pi * tones)
    black = random.uniform(0, 0.14) if random.random() < 0.3 else 0
    white = random.uniform(0.45, 0.9) if random.random() < 0.3 else random.uniform(0.9, 1.08)
    return mixing, np.clip(255 * (black + (white - black) * tones) + 0.5, 0, 255).astype(np.uint8)


def _captured(patch: Pixels, eye_distance: float, random: np.random.Generator) -> Pixels:
    """Another resolution, lens, sensor and file. The result may be smaller than `patch`."""
    if random.random() < 0.05:
        patch = overprint(patch, HEAD.eye_distance, random.uniform(0.1, 0.4), random)
    if random.random() < 0.5:
        scale = random.uniform(0.52, 1)
        method = int(random.choice([cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        patch = cv2.resize(patch, None, fx=scale, fy=scale, interpolation=method)
    elif random.random() < (0.4 if eye_distance > 90 else 0.2):
        patch = cv2.GaussianBlur(patch, (0, 0), random.uniform(0.4, 1.1))
    if random.random() < 0.25:
        patch = sharpen(patch, random.uniform(0.6, 2.2), random.uniform(0.2, 1.5))
    if random.random() < 0.3:
        patch = _noisy(patch, 1 + 9 * random.random() ** 2, random)
    if random.random() < 0.7:
        patch = recompress(patch, int(96 - 66 * random.random() ** 1.5))
    return patch


def _disguised(patch: Pixels, random: np.random.Generator, *, is_morph: bool) -> Pixels:
    """Lean against the easy cue: what hides a morph's softness is done to morphs more often than not."""
    choice, applies = random.random(), random.random() < 0.5 or is_morph
    if choice < 0.28 and applies:
        return sharpen(patch, random.uniform(0.8, 3), random.uniform(0.5, 1.8))
    if 0.28 <= choice < 0.38 and applies:
        return _noisy(patch, random.uniform(5, 14), random)
    if 0.38 <= choice < 0.48 and applies:
        return recompress(patch, int(random.integers(15, 45)))
    if choice > 0.88 and not is_morph:
        return cv2.GaussianBlur(patch, (0, 0), random.uniform(0.5, 1.1))
    return patch


def _noisy(patch: Pixels, sigma: float, random: np.random.Generator) -> Pixels:
    channels = 1 if random.random() < 0.4 else 3
    return to_pixels(patch + random.standard_normal((*patch.shape[:2], channels), np.float32) * sigma)
