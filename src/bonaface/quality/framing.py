"""How much of a face's surroundings a capture shows."""

import numpy as np

from bonaface.arrays import Pixels
from bonaface.face import Portrait
from bonaface.face.alignment import cut
from bonaface.face.landmarks import region_of

_SAMPLES_A_LINE = 100
_FLAT_WITHIN = 6
_BLACK_UP_TO, _WHITE_FROM = 24, 245


def without_bars(portrait: Portrait) -> Portrait:
    """Cut off the black or white bars with which an app or a codec pads a picture."""
    pixels, (left, top, right, bottom) = portrait.pixels, portrait.box
    height, width = pixels.shape[:2]
    columns = pixels[:: max(height // _SAMPLES_A_LINE, 1)].swapaxes(0, 1)
    rows = pixels[:, :: max(width // _SAMPLES_A_LINE, 1)]
    start = np.array([_bar(columns, left), _bar(rows, top)])
    end = np.array([width - _bar(columns[::-1], width - right), height - _bar(rows[::-1], height - bottom)])
    return portrait if (end - start == (width, height)).all() else cut(portrait, start, end)[0]


def _bar(lines: Pixels, limit: float) -> int:
    """How many of the first `limit` lines are a bar. A plain wall is none: it does not end all at once."""
    colour, limit = lines[0, 0].astype(np.int16), int(np.clip(limit, 0, len(lines) - 1))
    is_black_or_white = colour.max() <= _BLACK_UP_TO or colour.min() >= _WHITE_FROM
    if not limit or not is_black_or_white or np.abs(lines[0] - colour).max() > _FLAT_WITHIN:
        return 0
    differs = np.abs(lines[::8] - colour).max(2) > _FLAT_WITHIN
    across_picture = differs.any(0)  # There may be bars on the other two sides as well.
    if not across_picture.any():
        return 0
    shares = (np.abs(lines[: limit + 1, across_picture] - colour).max(2) > _FLAT_WITHIN).mean(1)
    end = int(np.argmax(shares > 0.5))
    # A codec's ringing reaches a few pixels into a bar, and is not yet the picture.
    return end if shares[: max(end - 16, 0)].max(initial=0) == 0 else 0


def frame_size(portrait: Portrait) -> float:
    """The picture's longer side without bars, in faces."""
    return float(max(without_bars(portrait).pixels.shape[:2]) / region_of(portrait.landmarks).side)
