"""How a photo reaches the checker: cropped, perhaps printed and scanned, and compressed."""

from bisect import bisect_right
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from bonaface.arrays import Floats, Pixels
from bonaface.errors import UsageError
from bonaface.face import Framing, Portrait, align
from bonaface.synthesis.recipe import require_among
from bonaface.synthesis.retouching import sharpen, to_pixels

Format = Literal["jpg", "jp2", "png"]

PASSPORT = Framing(413, 531, eye_distance=100, eye_height=240)
"""35 x 45 mm at 300 dots an inch."""

SYNTHETIC_MARK = "Synthetic test image made by bonaface. Not a genuine photo."


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    passport_crop: bool = False
    print_scan: bool = False
    format: Format = "jpg"
    kilobytes: float | None = None
    """The largest file allowed. A passport chip holds about 15."""

    def __post_init__(self) -> None:
        require_among("format", [self.format], Format)
        if self.kilobytes is not None and (self.format == "png" or not 1 <= self.kilobytes < 1e6):
            raise UsageError("A size limit must be at least 1 KB, and needs the format jpg or jp2.")


def deliver(portrait: Portrait, delivery: Delivery, *, seed: int | np.random.Generator = 0) -> bytes:
    """Return the photo's file. Real photos get the same mark as morphs, so that it gives nothing away."""
    if delivery.passport_crop:
        portrait = align(portrait, PASSPORT)
    pixels = portrait.pixels
    if delivery.print_scan:
        pixels = print_and_scan(pixels, portrait.eye_distance, np.random.default_rng(seed))
    return encode(pixels, delivery.format, delivery.kilobytes)


def encode(pixels: Pixels, file_format: Format, kilobytes: float | None = None) -> bytes:
    """Compress as well as the size allows, and mark the file as synthetic."""
    if file_format == "png":
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", SYNTHETIC_MARK)
        return _save(pixels, "PNG", pnginfo=text, compress_level=3)
    if kilobytes is None:
        return _jpeg(pixels, 95) if file_format == "jpg" else _jpeg_2000(pixels, pixels.size / 6)
    budget = kilobytes * 1000
    if file_format == "jpg":
        quality = bisect_right(range(1, 96), budget, key=lambda each: len(_jpeg(pixels, each)))
        content = _jpeg(pixels, max(quality, 1))
    else:
        content = _jpeg_2000(pixels, budget - 200)  # The encoder's count leaves out some headers.
    if len(content) > budget:
        raise UsageError(f"This photo does not fit in {kilobytes:g} KB. Crop it, or allow a larger file.")
    return content


def is_synthetic(path: Path) -> bool:
    """Whether `encode` wrote this file. Every format holds the mark near its start."""
    with path.open("rb") as stream:
        return SYNTHETIC_MARK.encode() in stream.read(4096)


def recompress(pixels: Pixels, quality: int) -> Pixels:
    """The pixels after being saved as JPEG."""
    swapped = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    file = cv2.imencode(".jpg", swapped, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def print_and_scan(pixels: Pixels, eye_distance: float, random: np.random.Generator) -> Pixels:
    """Simulate a photo print and a flat-bed scan. The face stays where it was.

    References: Ferrara, Franco and Maltoni, "Face morphing detection in the presence of printing/scanning
    and heterogeneous image sources", 2021. Ours adds ink grain and the scanner's sharpening.
    """
    dot = eye_distance / PASSPORT.eye_distance

    def grain(channels: int, sigma: float) -> Pixels:
        noise = random.standard_normal((*pixels.shape[:2], channels), np.float32)
        return np.atleast_3d(cv2.GaussianBlur(noise, (0, 0), sigma * dot))

    tone: Floats = (pixels / np.float32(255)) ** random.uniform(0.85, 1.2)
    inks = np.eye(3) + random.uniform(0, 0.25) * (1 / 3 - np.eye(3)) + random.normal(0, 0.012, (3, 3))
    tone = cv2.GaussianBlur(cv2.transform(tone, inks), (0, 0), random.uniform(0.5, 0.9) * dot)
    coverage = np.sqrt(np.clip(tone * (1 - tone), 0.01, None))
    tone += coverage * (
        random.uniform(0.02, 0.06) * grain(3, 0.6) + random.uniform(0.01, 0.05) * grain(1, 0.8)
    )
    black, white = random.uniform(4, 24), random.uniform(232, 255)
    scanned = to_pixels(black + (white - black) * tone + random.uniform(0.5, 2) * grain(3, 0.3))
    return sharpen(scanned, 1.2 * dot, random.uniform(0, 0.7))


def _jpeg(pixels: Pixels, quality: int) -> bytes:
    return _save(pixels, "JPEG", quality=quality, optimize=True, comment=SYNTHETIC_MARK)


def _jpeg_2000(pixels: Pixels, size: float) -> bytes:
    ratios = [max(pixels.size / size, 1)]
    return _save(pixels, "JPEG2000", irreversible=True, mct=1, quality_layers=ratios, comment=SYNTHETIC_MARK)


def _save(pixels: Pixels, file_format: str, **options: Any) -> bytes:
    stream = BytesIO()
    Image.fromarray(pixels).save(stream, file_format, **options)
    return stream.getvalue()
