"""Views of real places for the simulator, cut from photos and high-dynamic-range panoramas."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import UsageError
from bonaface.media import read_photo

_HEADINGS, _PARTS, _SIZE = 6, 12, 256
_PITCHES = (-0.15, 0.05, 0.4)


def read_scenes(folder: Path | None) -> list[Pixels]:
    """Cut up each JPEG file of a folder, and look around in each equirectangular OpenEXR file."""
    if folder is None:
        return []
    ways = list(product(np.linspace(0, 2 * np.pi, _HEADINGS, endpoint=False), _PITCHES))
    views = [_view(whole, *way) for whole in map(_read, sorted(folder.glob("*.exr"))) for way in ways]
    views += [part for path in sorted(folder.glob("*.jpg")) for part in _parts(read_photo(path).pixels)]
    if not views:
        raise UsageError(f"{folder} holds no .exr panorama and no .jpg photo.")
    return views


def _parts(photo: Pixels) -> Iterator[Pixels]:
    """Squares of about as much of a room as lies behind a head."""
    rng = np.random.default_rng(0)
    for share in np.linspace(0.35, 1, _PARTS):
        side = max(round(min(photo.shape[:2]) * share), 1)
        top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
        square = photo[top : top + side, left : left + side]
        yield cv2.resize(square, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)


def _read(path: Path) -> Floats:
    with av.open(path) as container:
        return next(container.decode(video=0)).to_ndarray(format="gbrpf32le")


def _view(panorama: Floats, heading: float, pitch: float) -> Pixels:
    """A view of 110 degrees, in which straight edges are straight, exposed as a camera would."""
    x, y = np.meshgrid(*[np.linspace(-1.4, 1.4, _SIZE)] * 2)
    y, ahead = y * np.cos(pitch) - np.sin(pitch), y * np.sin(pitch) + np.cos(pitch)
    height, width = panorama.shape[:2]
    columns = (np.arctan2(x, ahead) + heading) / (2 * np.pi) % 1 * width
    rows = (np.arctan2(y, np.hypot(x, ahead)) / np.pi + 0.5) * height
    maps = columns.astype(np.float32), rows.astype(np.float32)
    light = np.maximum(cv2.remap(panorama, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP), 0)
    exposed: Floats = (light * 0.22 / (np.median(light) + 1e-6)) ** (1 / 2.2)
    return cv2.convertScaleAbs(exposed, alpha=255)
