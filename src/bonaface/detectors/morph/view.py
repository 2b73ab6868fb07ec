"""What the morph network sees and how its map becomes a score, the same in training and in use."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Size
from bonaface.face import Framing

HEAD = Framing(288, 368, eye_distance=112, eye_height=168)
CELL = 16
"""The network gives one logit for each square of this many pixels."""


def skin_level(head: Pixels) -> Floats:
    """The mean colour between the brows and the lips."""
    return np.array(cv2.mean(head[150:280, 80:208])[:3], np.float32)


def relative_to_skin(pixels: Any, level: Any) -> Any:
    """Scale an array or a tensor by the skin's colour: neither its tone nor the exposure is a cue."""
    return (pixels * (2.5 / (level + 8))).clip(max=7) - 2


def network_inputs(head: Pixels, sizes: Iterable[Size]) -> list[Floats]:
    """A batch of one for each size, channels first."""
    level = skin_level(head)
    resized = (cv2.resize(head, size, interpolation=cv2.INTER_AREA) for size in sizes)
    return [relative_to_skin(each, level).transpose(2, 0, 1)[None] for each in resized]


def _ellipse(centre_y: float, half_width: float, half_height: float) -> Floats:
    y, x = (np.indices((HEAD.height // CELL, HEAD.width // CELL)) + 0.5) * CELL
    radius = np.hypot((x - HEAD.width / 2) / half_width, (y - centre_y) / half_height)
    return np.asarray(np.clip(5 * (1.1 - radius), 0, 1), np.float32)


FACE_CELLS = _ellipse(210, 96, 112)
HEAD_CELLS = _ellipse(184, 148, 188)
RIM_CELLS = HEAD_CELLS - np.minimum(FACE_CELLS, HEAD_CELLS)
