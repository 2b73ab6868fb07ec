"""Real footage of a head's moves, cut so that a scripted applicant can make any of them on demand."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from bonaface.face import find_portrait
from bonaface.media.video import read_frames

FRAME_RATE = 15
REACTION_S = 0.5
_DIRECTIONS = {"turn_left": (1, 0), "turn_right": (-1, 0), "look_up": (0, 1), "look_down": (0, -1)}
_FAR_ENOUGH, _AT_REST = 26, 3


@dataclass(frozen=True)
class Footage:
    rest: Image.Image
    moves: dict[str, list[Image.Image]]
    """Out to 26 degrees at the speed at which it was filmed, and back the same way."""

    @classmethod
    def of(cls, video: Path) -> Footage:
        """The video must begin at rest. A move that it lacks is left out."""
        pictures, poses = [], []
        for frame in read_frames(video):
            if frame.time_s >= len(pictures) / FRAME_RATE - 0.01:
                scale = 640 / max(frame.pixels.shape)
                pixels = cv2.resize(frame.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                portrait = find_portrait(pixels, search_turned=False)
                pictures.append(Image.fromarray(pixels))
                poses.append(portrait.pose[:2] if portrait else (np.nan, np.nan))
        moves = {}
        for move, direction in _DIRECTIONS.items():
            along, across = ((np.array(poses) - poses[0]) @ axis for axis in (direction, direction[::-1]))
            if (far := np.flatnonzero((along >= _FAR_ENOUGH) & (abs(across) < along))).size:
                begins = np.flatnonzero(((along <= _AT_REST) | (abs(across) > along))[: far[0]])[-1]
                out = pictures[begins : far[0] + 1]
                moves[move] = out + out[::-1]
        return cls(pictures[0], moves)


def as_still(picture: Image.Image) -> bytes:
    """As the applicant's page encodes one."""
    return _jpeg(picture, 85)


def as_frame(picture: Image.Image) -> bytes:
    frames = [_jpeg(ImageOps.fit(picture, (240, 320)), quality) for quality in (70, 50, 40, 30)]
    return next((frame for frame in frames if len(frame) <= 5000), frames[-1])


def _jpeg(picture: Image.Image, quality: int) -> bytes:
    file = BytesIO()
    picture.save(file, "jpeg", quality=quality)
    return file.getvalue()
