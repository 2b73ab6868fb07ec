"""From any of Pillow's modes, and any colour profile, to 8-bit sRGB."""

import re
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms

from bonaface.errors import InputError
from bonaface.media.colour_spaces import ADOBE_RGB, LINEAR, ColourSpace, colour_space

# Pillow reads none of these boxes. Each lies in the header, before the mark at which the pixels start.
_ICC_IN_JPEG_2000 = re.compile(rb"(....)colr[\x02\x03]..", re.DOTALL)
_CODE_POINTS = {
    "AVIF": (re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL), b"mdat"),
    "PNG": (re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL), b"IDAT"),
}


class GreyScale(NamedTuple):
    """How to read grey of more than 8 bits, which Pillow hands over as it was stored."""

    bits: int = 16
    white_is_zero: bool = False


def grey_scale_of(image: Image.Image) -> GreyScale:
    if (tags := getattr(image, "tag_v2", None)) is None:
        return GreyScale()
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    return GreyScale(bits, tags.get(ExifTags.Base.PhotometricInterpretation) == 0)


def profile_of(image: Image.Image, content: bytes = b"") -> bytes | ColourSpace | None:
    """Return the ICC profile or the colour space that an image, or its file's `content`, states."""
    stated = None
    if image.format in _CODE_POINTS:
        box, start_of_pixels = _CODE_POINTS[image.format]
        if found := box.search(content, 0, content.find(start_of_pixels)):
            stated = colour_space(ord(found[1]), ord(found[2]))
    # Only in PNG do the numbers outrank a profile.
    if isinstance(icc := image.info.get("icc_profile"), bytes) and icc:
        return stated if stated and image.format == "PNG" else icc
    if nclx := image.info.get("nclx_profile"):
        return colour_space(nclx["color_primaries"], nclx["transfer_characteristics"])
    if image.format == "JPEG2000" and (found := _ICC_IN_JPEG_2000.search(content, 0, content.find(b"jp2c"))):
        return content[found.end() : found.start() + int.from_bytes(found[1])]
    if image.info.get("gamma") == 1 and "srgb" not in image.info:
        return stated or colour_space(1, LINEAR)
    return stated or (ADOBE_RGB if _is_adobe_rgb(image) else None)


def _is_adobe_rgb(image: Image.Image) -> bool:
    """A camera that is set to Adobe RGB embeds no profile, and says so in EXIF."""
    with suppress(Exception):  # Damaged metadata does not spoil the pixels.
        exif = image.getexif()
        if exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 0xFFFF:
            return bool(exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03")
    return False


def to_eight_bits(image: Image.Image, scale: GreyScale) -> Image.Image:
    """Return an opaque image in mode L, RGB or CMYK. What was transparent is white, like a photo's paper."""
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion clips these to white.
        levels = np.asarray(image)
        if image.mode == "F" or scale.bits > 16 or levels.min() < 0 or levels.max() > 65535:
            raise InputError("The picture has 32-bit or floating-point pixels. Save it with 8 or 16 bits.")
        grey = (levels >> max(scale.bits - 8, 0)).astype(np.uint8)
        return Image.fromarray(255 - grey if scale.white_is_zero else grey)
    if image.has_transparency_data:
        clear = image if image.mode == "RGBA" else image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(clear, mask=clear)
        return paper
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | ColourSpace | None) -> Image.Image:
    """Without a usable `profile`, colours are taken to be sRGB, as browsers take them."""
    if isinstance(profile, ColourSpace):
        return Image.fromarray(profile.to_srgb(np.asarray(image.convert("RGB"))))
    if profile and (transform := _transform(profile, image.mode)):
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
    except ImageCms.PyCMSError, OSError, ValueError:
        return None
