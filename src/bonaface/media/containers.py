"""Telling a video's container from its bytes, and whether all of it is there.

FFmpeg is told the format and never probes for one: among those that it would find are playlists, which
make it open other files and URLs. It also ends most cut-off files without a word.
"""

import os
import struct
from typing import BinaryIO, Literal

Container = Literal["mov", "avi", "matroska"]
"""FFmpeg's name for the reader: "mov" is also MP4 and 3GP, and "matroska" is also WebM."""

# HEIC and AVIF photos, and Canon's raw files, are built of the same boxes as MP4.
_PHOTO_BRANDS = {b"mif1", b"mif2", b"msf1", b"heic", b"heix", b"avif", b"avis", b"crx "}
_FIRST_QUICKTIME_BOXES = {b"moov", b"mdat", b"wide", b"free", b"skip"}
# Minutes of video have a few thousand parts. A file of millions is left to FFmpeg's own checks.
_MAX_PARTS = 200_000


def container_of(file: BinaryIO) -> Container | None:
    file.seek(0)
    head = file.read(64)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return "matroska"
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        return "avi"
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), len(head)), 4)}
        return None if brands & _PHOTO_BRANDS else "mov"
    return "mov" if head[4:8] in _FIRST_QUICKTIME_BOXES else None


def is_cut_off(file: BinaryIO, container: Container) -> bool:
    """Whether a part of the file says that it goes on past the file's end."""
    part_length = {"mov": _box_length, "avi": _chunk_length, "matroska": _element_length}[container]
    size, position = file.seek(0, os.SEEK_END), 0
    for _ in range(_MAX_PARTS):
        file.seek(position)
        if position == size or not (length := part_length(file.read(16))):
            break
        position += length
        if position > size:
            return True
    return False


# Each of these reads a part's header and gives the way to the next part, or 0 where nothing more is known.


def _box_length(head: bytes) -> int:
    length, kind, long_length = struct.unpack(">I4sQ", head.ljust(16, b"\0"))
    # Some phones add notes of their own after the last box.
    if not kind.isalnum() or not kind.islower():
        return 0
    return int(long_length if length == 1 else length)


def _chunk_length(head: bytes) -> int:
    length = int.from_bytes(head[4:8], "little")
    return 8 + length if head[:4] == b"RIFF" and length != 0xFFFFFFFF else 0


def _element_length(head: bytes) -> int:
    name_width = 9 - head[0].bit_length()
    # A recorder that hands over its data in slices ends each in the header of the next element.
    if name_width > 4 or len(head) <= name_width:
        return 0
    size_width = 9 - head[name_width].bit_length()
    header = name_width + size_width
    if len(head) <= header:
        return 0
    unknown = 2 ** (7 * size_width) - 1
    length = int.from_bytes(head[name_width:header]) & unknown
    # A browser writes as it records, so it leaves its outer elements' sizes open: step inside those.
    return header if length == unknown else header + length
