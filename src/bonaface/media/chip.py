"""The photo in a passport chip's second data group (DG2).

References: ICAO Doc 9303 part 10; ISO/IEC 19794-5:2005; ISO/IEC 39794-5:2019.
"""

import struct

from asn1crypto import parser

from bonaface.errors import InputError

type _Tag = tuple[int, int]

_APPLICATION, _CONTEXT, _SEQUENCE = 1, 2, (0, 16)
# From the outside in: the data group, the group of templates, its first template, and the biometric data.
_WRAPPERS = ((_APPLICATION, 21), (_APPLICATION, 97), (_APPLICATION, 96), (_APPLICATION, 46))
_FACE_BLOCK = (_APPLICATION, 5)
# The representations, the first of them, its image, the base choice, the 2D block, and that block's data.
_WAY_TO_IMAGE = ((_CONTEXT, 1), _SEQUENCE, (_CONTEXT, 1), (_CONTEXT, 0), (_CONTEXT, 0), (_CONTEXT, 0))
_MOST_SIBLINGS = 32


def chip_photo(content: bytes) -> bytes:
    """Return the first face image, still encoded, from a DG2 with any of its wrappers taken off."""
    try:
        if not content.startswith(b"FAC\0") and (outermost := _tag_of(content)) in _WRAPPERS:
            content = _inside(content, *_WRAPPERS[_WRAPPERS.index(outermost) :])
        if content.startswith(b"FAC\0"):
            return _from_2005_record(content)
        if content.startswith(b"\xa1"):
            content = _inside(content, (_CONTEXT, 1))
        return _inside(content, _FACE_BLOCK, *_WAY_TO_IMAGE)
    except (ValueError, struct.error) as error:
        raise InputError("The chip file (DG2) is cut off or damaged. Read the chip again.") from error


def _tag_of(content: bytes) -> _Tag:
    kind, _, tag, *_ = parser.parse(content)
    return kind, tag


def _inside(content: bytes, *way: _Tag) -> bytes:
    for tag in way:
        content = _element(content, tag)
    return content


def _element(content: bytes, wanted: _Tag) -> bytes:
    for _ in range(_MOST_SIBLINGS):
        if not content:
            break
        kind, _, tag, header, inner, trailer = parser.parse(content)
        if (kind, tag) == wanted:
            return bytes(inner)
        content = content[len(header) + len(inner) + len(trailer) :]
    raise InputError("The chip file holds no face image: it is not a DG2, or it is damaged.")


def _from_2005_record(record: bytes) -> bytes:
    version, length, landmarks = struct.unpack_from(">4x4s6xIH", record)
    if version != b"010\0":
        raise InputError("The face record is not in the 2005 edition of ISO/IEC 19794-5, which chips use.")
    # A header of 14 bytes; then the face's block: 20 of facts, 8 for each landmark, 12 about the image.
    start, end = 14 + 20 + 8 * landmarks + 12, 14 + length
    if not start < end <= len(record):
        raise ValueError("the image does not lie within the record")
    return record[start:end]
