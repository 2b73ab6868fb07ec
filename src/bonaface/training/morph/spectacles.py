"""See-through spectacle frames. They look much like the ghost of a pair that one contributor wore."""

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.morph.view import HEAD
from bonaface.synthesis.retouching import to_pixels

_TINTS = ((215, 150, 60), (170, 100, 50), (225, 205, 190), (235, 190, 175), (150, 150, 155), (200, 175, 110))


def with_clear_frames(head: Pixels, random: np.random.Generator) -> Pixels:
    """Put pale or tinted frames on an aligned head, with their shadow, and perhaps a dark brow and glints."""
    turn, power = np.linspace(0, 2 * np.pi, 61), random.uniform(0.55, 1)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    lens = np.sign(circle) * np.abs(circle) ** power * random.uniform((41, 25), (51, 40))
    lens += (HEAD.width / 2 - random.uniform(55, 60), HEAD.eye_height + random.uniform(2, 14))
    inner, outer, top = lens[57], lens[34], lens[33:57]
    bridge, arm = [inner, (HEAD.width / 2, inner[1] - 5)], [outer, outer - (random.uniform(10, 25), 2)]
    width = int(random.integers(2, 8))
    frame = _drawn([lens, np.array(bridge), np.array(arm)], width)

    shadow = cv2.GaussianBlur(np.roll(frame, random.integers(2, 12), 0), (0, 0), random.uniform(1, 3.5))
    pixels = head * (1 - random.uniform(0, 0.4) * shadow[..., None])
    tint = np.array(_TINTS[random.integers(len(_TINTS))]) * min(head[200:260, 110:180].mean() / 150, 1.1)
    pixels += random.uniform(0.3, 0.9) * frame[..., None] * (tint - pixels)
    pixels *= 1 - random.uniform(0, 0.45) * _drawn([_scaled(lens, 0.94)], 1)[..., None]
    if random.random() < 0.35:
        pixels *= 1 - random.uniform(0.75, 0.95) * _drawn([top, np.array(arm)], width + 3)[..., None]
    if random.random() < 0.6:
        starts, shrunk = random.integers(55, size=3), _scaled(lens, random.uniform(0.6, 1))
        glints = _drawn([shrunk[start : start + 5] for start in starts], int(random.integers(1, 4)))
        pixels += random.uniform(0.3, 0.9) * glints[..., None] * (255 - pixels)
    return to_pixels(pixels)


def _scaled(outline: Floats, scale: float) -> Floats:
    return np.asarray((outline - outline.mean(0)) * scale + outline.mean(0))


def _drawn(lines: list[Floats], width: int) -> Floats:
    """A mask of these lines and of their mirror images."""
    mask = np.zeros((HEAD.height, HEAD.width), np.uint8)
    cv2.polylines(
        mask, [np.round(16 * line).astype(np.int32) for line in lines], False, 255, width, cv2.LINE_AA, 4
    )
    return cv2.GaussianBlur(np.maximum(mask, mask[:, ::-1]), (0, 0), 0.6) / np.float32(255)
