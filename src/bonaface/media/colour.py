"""From any of Pillow's modes, and any colour profile, to 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

from bonaface.errors import InputError


def to_eight_bits(image: Image.Image) -> Image.Image:
    """Return an opaque image in mode L, RGB or CMYK. What was transparent is white, like a photo's paper."""
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion clips these to white.
        levels = np.asarray(image)
        if image.mode == "F" or levels.min() < 0 or levels.max() > 65535:
            raise InputError("The picture has 32-bit or floating-point pixels. Save it with 8 or 16 bits.")
        return Image.fromarray((levels >> 8).astype(np.uint8))
    if image.has_transparency_data:
        clear = image if image.mode == "RGBA" else image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(clear, mask=clear)
        return paper
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """Without a usable `profile`, colours are taken to be sRGB, as browsers take them."""
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        # Between two editions of sRGB, converting would only add rounding noise.
        if (source.profile.profile_description or "").startswith(("sRGB IEC", "sRGB built-in")):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError, ValueError):
        return None
