"""New faces from old: a smooth change of proportions, so that a few people stand for many."""

from dataclasses import replace

import cv2
import numpy as np

from bonaface.arrays import Floats, Points
from bonaface.face import Portrait, mesh
from bonaface.synthesis.warping import pixel_grid

_GRID_STEP = 4


def reshaped(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """Widen or narrow the eyes, nose, mouth and jaw, each about its own centre."""
    points, unit = portrait.points, portrait.eye_distance
    eyes = (random.normal(0, 0.05), random.normal(0.1, 0.16))
    parts = [
        (portrait.eyes[0], 0.17, eyes),
        (portrait.eyes[1], 0.17, eyes),
        (points[mesh.NOSTRILS].mean(0), 0.28, random.normal((-0.04, 0), 0.1)),
        (points[mesh.OUTER_LIPS].mean(0), 0.33, random.normal((0, -0.06), (0.07, 0.13))),
        (points[mesh.UPPER_LIP], 1.0, random.normal((-0.03, 0), 0.06)),
    ]

    def shift_at(places: Points) -> Floats:
        shifts = np.zeros(places.shape, np.float32)
        for centre, reach, squeeze in parts:
            offsets = places - centre
            shifts += (
                offsets * squeeze * np.exp(-0.5 * (offsets**2).sum(-1, keepdims=True) / (reach * unit) ** 2)
            )
        return shifts

    size = np.array(portrait.pixels.shape[1::-1])
    cells = size // _GRID_STEP
    shifts = cv2.resize(shift_at((pixel_grid(tuple(cells)) + 0.5) * size / cells - 0.5), tuple(size))
    places = pixel_grid(tuple(size)) + shifts
    pixels = cv2.remap(portrait.pixels, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    moved = points
    for _ in range(5):  # The map says where each new pixel is read, so the landmarks need its inverse.
        moved = points - shift_at(moved)
    return replace(portrait, pixels=pixels, landmarks=np.column_stack([moved, portrait.landmarks[:, 2]]))
