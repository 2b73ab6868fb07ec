"""Views of real places for the simulator, cut from high-dynamic-range panoramas."""

from pathlib import Path

import av
import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import UsageError

_VIEWS, _SIZE = 10, 384


def read_scenes(folder: Path | None) -> list[Pixels]:
    """Look around in each equirectangular OpenEXR file of a folder."""
    if folder is None:
        return []
    paths = sorted(folder.glob("*.exr"))
    if not paths:
        raise UsageError(f"{folder} holds no .exr panorama.")
    headings = np.linspace(0, 2 * np.pi, _VIEWS, endpoint=False)
    return [_view(panorama, heading) for panorama in map(_read, paths) for heading in headings]


def _read(path: Path) -> Floats:
    with av.open(path) as container:
        return next(container.decode(video=0)).to_ndarray(format="gbrpf32le")


def _view(panorama: Floats, heading: float) -> Pixels:
    """A level view of 90 degrees, in which straight edges are straight, exposed as a camera would."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, _SIZE)] * 2)
    height, width = panorama.shape[:2]
    columns = (np.arctan(x) + heading) / (2 * np.pi) % 1 * width
    rows = (np.arctan2(y, np.hypot(x, 1)) / np.pi + 0.5) * height
    maps = columns.astype(np.float32), rows.astype(np.float32)
    light = np.maximum(cv2.remap(panorama, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), 0)
    return cv2.convertScaleAbs((light * 0.22 / (np.median(light) + 1e-6)) ** (1 / 2.2), alpha=255)
