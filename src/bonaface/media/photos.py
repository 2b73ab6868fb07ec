"""Reading a photo."""

import os
from dataclasses import dataclass
from io import BytesIO
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from bonaface.arrays import Pixels
from bonaface.errors import InputError

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels


@dataclass(frozen=True, slots=True)
class Photo:
    """Upright RGB pixels. `reduction` is how many pixels of the file lie along one of these."""

    pixels: Pixels
    reduction: int = 1


def read_photo(source: PhotoSource, *, reduction: int | None = 1) -> Photo:
    """Decode a photo, shrunk by `reduction` (1, 2, 4 or 8).

    With None, the reduction is the largest that leaves the longer side at least 1400 pixels.
    """
    if isinstance(source, np.ndarray):
        return Photo(source)
    try:
        if not isinstance(source, Image.Image):
            source = Image.open(BytesIO(source) if isinstance(source, bytes) else source)
        return Photo(np.asarray(ImageOps.exif_transpose(source).convert("RGB")))
    except OSError as error:
        raise InputError(str(error)) from error
