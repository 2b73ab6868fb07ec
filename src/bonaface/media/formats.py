"""Telling what a file is from its first bytes. Its name is never trusted."""

import re
from pathlib import Path

HEAD_BYTES = 1024

_BRAND = rb"....ftyp(?:....){0,12}?"
_LENGTH = rb"[\x82-\x84].{2,4}"
# A whole DG2, its group of templates, or one template.
_CHIP_TEMPLATES = rb"(?:\x75[\x80-\x84].{0,4})?\x7f\x61.{1,5}\x02\x01|\x7f\x60%b\xa1" % _LENGTH
# An ISO/IEC 19794-5 or 39794-5 record, bare or in its last wrappers.
_FACE_RECORD = rb"(?:[\x5f\x7f]\x2e%b)?(?:FAC\0|(?:\xa1%b)?\x65%b\xa0.\x80\x01)" % ((_LENGTH,) * 3)
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "AVIF": _BRAND + rb"avi[fs]",
    "HEIC": _BRAND + rb"(?:hei[cxms]|hev[cx]|m[is]f1)",
    "camera raw": rb"II\*\0....CR\x02|IIR[OS]|IIU\0|FUJIFILMCCD|....ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "GIF": rb"GIF8[79]a",
    "PNM": rb"P[2356]\s+(?:#.*?\n\s*)?\d+\s",
    "chip": b"|".join((_CHIP_TEMPLATES, _FACE_RECORD)),
    "PDF": rb".{0,1000}?%PDF-",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "Photoshop": rb"8BPS",
    "video": rb"....(?:ftyp|moov|mdat)|RIFF....AVI |\x1a\x45\xdf\xa3",
    "ZIP or Office": rb"PK\x03\x04",
    "macOS metadata": rb"\0\x05\x16\x07",
    "text": rb"[^\0-\x08\x0e-\x1f]+\Z",
}
_NO_PICTURE = {None, "video", "ZIP or Office", "macOS metadata", "text"}

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif", ".bmp"}
    | {".tif", ".tiff", ".gif", ".ppm", ".pgm", ".pnm", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"}
)
VIDEO_SUFFIXES = frozenset({".3g2", ".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"})
_OTHER_PICTURE_SUFFIXES = {".pdf", ".dg2", ".jxl", ".psd", ".svg", ".tga", ".cr2", ".nef", ".arw", ".dng"}


def format_of(head: bytes) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.DOTALL)), None)


def format_of_file(path: Path) -> str | None:
    if not path.is_file():  # Opening a pipe would wait for ever.
        return None
    with path.open("rb") as file:
        return format_of(file.read(HEAD_BYTES))


def may_be_photo(path: Path) -> bool:
    """Whether a file in a folder deserves a result: by its name or its content, it was meant as a picture."""
    named_so = path.suffix.lower() in PHOTO_SUFFIXES | _OTHER_PICTURE_SUFFIXES
    if named_so and not path.name.startswith("._"):
        return True
    try:
        kind = format_of_file(path)
    except OSError:
        return True
    return kind not in _NO_PICTURE or (named_so and kind != "macOS metadata")


def is_photo(path: Path) -> bool:
    """Whether a file's content is a picture."""
    try:
        return format_of_file(path) not in _NO_PICTURE
    except OSError:
        return False
