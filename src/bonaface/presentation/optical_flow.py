"""Following points of a face from one frame to another."""

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points


def texture_of(face: Pixels) -> Pixels:
    """Return a grey face with its lighting taken out, since flow assumes that brightness stays the same."""
    grey = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 6)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 8)) + 1
    return np.asarray(np.clip(128 + 40 * detail / contrast, 0, 255), np.uint8)


def follow_points(first: Pixels, second: Pixels, points: Points, guess: Points) -> tuple[Points, Floats]:
    """Return where each point went, and whether it could be followed there and back.

    `guess` is a first estimate of each point's shift.
    """
    there, found = _lucas_kanade(first, second, points, guess)
    back, found_back = _lucas_kanade(second, first, there, -guess)
    return there, found & found_back & (np.hypot(*(back - points).T) < 0.5)


def _lucas_kanade(first: Pixels, second: Pixels, points: Points, guess: Points) -> tuple[Points, Floats]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        points,
        points + guess,
        winSize=(15, 15),
        maxLevel=1,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return moved, found.ravel() > 0
