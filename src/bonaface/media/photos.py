"""Reading a photo, whatever holds it."""

import math
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from bonaface.arrays import Pixels
from bonaface.errors import InputError, TooLargeError, UsageError, require
from bonaface.media.colour import grey_scale_of, profile_of, to_eight_bits, to_srgb
from bonaface.media.formats import HEAD_BYTES, format_of
from bonaface.media.limits import SIZE_LIMIT, check_bytes, check_size

type PhotoSource = str | os.PathLike[str] | bytes | Image.Image | Pixels

_AMPLE_SIDE = 1400
_STRIP_PIXELS = 2**17  # Small enough to stay in the processor's cache.
# Pillow's readers are called by name, so that no other, such as Ghostscript for EPS, is ever tried.
_READERS = {"JPEG": "Jpeg", "PNG": "Png", "WebP": "WebP", "AVIF": "Avif", "TIFF": "Tiff", "BMP": "Bmp"}
_READERS |= {"JPEG 2000": "Jpeg2K", "GIF": "Gif", "PNM": "Ppm"}
_END_MARKS = {"JPEG": b"\xff\xd9", "JPEG 2000": b"\xff\xd9", "PNG": b"IEND"}
_NOT_A_PHOTO = {
    None: "The file is not a photo: its format is unknown, or its start is damaged.",
    "text": "The file is not a photo: it holds text.",
    "video": "The file is not a photo: it is a video.",
}
_UNUSUAL_TIFF = "The TIFF holds raw camera data, or pixels of an unusual depth. Save it with 8 or 16 bits."
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, slots=True)
class Photo:
    """Upright sRGB pixels. `reduction` is how many pixels of the file lie along one of these."""

    pixels: Pixels
    reduction: int = 1


def read_photo(source: PhotoSource, *, reduction: int | None = 1) -> Photo:
    """Decode a photo, shrunk by `reduction` (1, 2, 4 or 8). An `InputError` says why one cannot be used.

    With None, the reduction is the largest that leaves the longer side at least 1400 pixels.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source, reduction)
    if isinstance(source, Image.Image):
        with _decoding("image"):
            return _finish(source, _reduction(source.size, reduction))
    content = _content(source)
    if (kind := format_of(content[:HEAD_BYTES])) == "chip":
        from bonaface.media.chip import chip_photo

        content = chip_photo(content)
        if (kind := format_of(content[:HEAD_BYTES])) not in _READERS:
            raise InputError("The image in the chip file (DG2) is damaged, or not JPEG or JPEG 2000.")
    with _decoding(f"{kind} file"):
        image = _open(content, kind)
        reduction = _reduction(image.size, reduction)
        done = 1
        if kind == "JPEG" and min(image.size) >= reduction > 1:
            # The decoder averages each block of pixels, as `reduce` does for other formats, in far less time.
            image.draft(None, (image.width // reduction, image.height // reduction))
            done = reduction
        return _finish(image, reduction, done, content)


def _content(source: object) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        check_bytes(len(source))
        content = bytes(source)
    elif isinstance(source, str | os.PathLike):
        content = _read_file(Path(source))
    else:
        raise InputError(
            f"A photo is a path, bytes, a Pillow image or an array, not {type(source).__name__}."
        )
    if not content:
        raise InputError("The file is empty.")
    return content


def _read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device might never end.
            raise InputError("This is not a file, but a folder, a pipe or a device.")
        check_bytes(status.st_size)
        return path.read_bytes()
    except (FileNotFoundError, ValueError) as error:
        raise InputError("The file was not found: there is no such file.") from error
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error


def _open(content: bytes, kind: str | None) -> Image.Image:
    """Read the header. Only a PDF is decoded here, under its own limits."""
    if kind == "PDF":
        from bonaface.media.pdf import pdf_photo

        return pdf_photo(content)
    if kind == "HEIC":
        try:
            require("pillow_heif", extra="heic")
        except UsageError as error:  # One such photo must not end a batch.
            raise InputError(f"The file is HEIC. {error}") from error
        reader = import_module("pillow_heif").HeifImageFile
    elif kind in _READERS:
        reader = getattr(import_module(f"PIL.{_READERS[kind]}ImagePlugin"), f"{_READERS[kind]}ImageFile")
    else:
        raise InputError(_NOT_A_PHOTO.get(kind, f"The format ({kind}) is not supported. Use JPEG or PNG."))
    if kind == "TIFF":
        from bonaface.media.tiff import with_photo_first

        content = with_photo_first(content)
    file = BytesIO(content)
    image: Image.Image = reader(file)
    check_size(*image.size)
    # Pillow's own check can be switched off for the whole process, and some libraries do so on import.
    after_thumbnails = file.tell() if kind == "JPEG" else 0
    if kind in _END_MARKS and content.rfind(_END_MARKS[kind], after_thumbnails) < 0:
        raise InputError(f"The {kind} file is cut off (truncated): its end is missing.")
    return image


@contextmanager
def _decoding(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:  # Some of Pillow's readers check the size before we can.
        raise TooLargeError(f"The picture is too large. {SIZE_LIMIT}") from error
    except Exception as error:  # Decoders report bad data as a dozen unrelated exceptions.
        if str(error) == "unknown pixel mode":
            raise InputError(_UNUSUAL_TIFF) from error
        detail = str(error).strip().rstrip(".")[:100] or type(error).__name__
        raise InputError(f"The {what} is cut off or damaged ({detail}).") from error


def _from_array(array: Pixels, reduction: int | None) -> Photo:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise InputError(
            f"An array must be height x width x 3 (RGB) of uint8, not {array.shape} of {array.dtype}."
        )
    reduction = _reduction((array.shape[1], array.shape[0]), reduction)
    if array.shape[2:] == (3,) and reduction == 1:
        return Photo(np.ascontiguousarray(array))
    return _finish(Image.fromarray(array), reduction)


def _reduction(size: tuple[int, int], wanted: int | None) -> int:
    check_size(*size)
    return wanted or next((factor for factor in (8, 4, 2) if max(size) >= factor * _AMPLE_SIDE), 1)


def _finish(image: Image.Image, reduction: int, done: int = 1, content: bytes = b"") -> Photo:
    """Decode an opened image, of which the decoder has already `done` part of the `reduction`."""
    image.load()  # The TIFF reader turns its picture upright here, and drops the tag.
    orientation, factor = _orientation(image), reduction // done
    profile, scale = profile_of(image, content), grey_scale_of(image)
    width, height = (math.ceil(side / factor) for side in image.size)
    sideways, backwards = orientation >= 5, orientation in (3, 4, 6, 7)
    pixels = np.empty((width, height, 3) if sideways else (height, width, 3), np.uint8)
    # In strips, since each step would copy all of a large photo.
    rows = math.ceil(_STRIP_PIXELS / (image.width * factor))
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        strip = image.crop((0, top * factor, image.width, min(bottom * factor, image.height)))
        strip = to_eight_bits(strip, scale)
        strip = to_srgb(strip.reduce(factor) if factor > 1 else strip, profile)
        place = slice(height - bottom, height - top) if backwards else slice(top, bottom)
        upright = strip.transpose(_TURNS[orientation]) if orientation in _TURNS else strip
        pixels[(slice(None), place) if sideways else place] = np.asarray(upright)
    return Photo(pixels, reduction)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Damaged metadata does not spoil the pixels.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(orientation)
    return 1
