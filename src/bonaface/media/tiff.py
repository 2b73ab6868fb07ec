"""Finding the photo among a TIFF's pictures. Scanners and cameras may put a thumbnail first."""

import math
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Literal, NamedTuple

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from bonaface.errors import InputError

_MOST_PICTURES = 64
_REDUCED_OR_MASK = 0b101


class _Picture(NamedTuple):
    offset: int
    width: int
    height: int
    is_extra: bool
    """Whether the file calls it a reduced copy or a mask."""

    def is_thumbnail_of(self, other: _Picture) -> bool:
        same_shape = math.isclose(self.width * other.height, self.height * other.width, rel_tol=0.03)
        return same_shape and self.width * 2 <= other.width + 1


def with_photo_first(content: bytes) -> bytes:
    """Return the file with its header pointing at the first picture that is no thumbnail, marked or not."""
    is_big = b"+" in content[2:4]
    pointer = slice(8, 16) if is_big else slice(4, 8)
    pictures = list(islice(_pictures(content, header=content[: pointer.stop]), _MOST_PICTURES))
    # Pillow does not see the pictures that hang from a BigTIFF's page.
    if is_big and pictures and all(picture.is_extra for picture in pictures):
        raise InputError("Only the thumbnail of this BigTIFF can be read. Save it as a plain TIFF or PNG.")
    if len(pictures) < 2:
        return content
    pages = [picture for picture in pictures if not picture.is_extra] or pictures
    photo = next((page for page in pages if not any(map(page.is_thumbnail_of, pages))), pages[0])
    if photo is pictures[0]:
        return content
    order: Literal["little", "big"] = "little" if content.startswith(b"II") else "big"
    return content[: pointer.start] + photo.offset.to_bytes(pointer.start, order) + content[pointer.stop :]


def _pictures(content: bytes, header: bytes) -> Iterator[_Picture]:
    """Each page, followed by the pictures that hang from it. In a file with a loop, this never ends."""
    file, tags = BytesIO(content), ImageFileDirectory_v2(header)
    waiting = [tags.next]
    while waiting:
        if not (offset := waiting.pop()):
            continue
        file.seek(offset)
        tags.load(file)
        if Base.ImageWidth not in tags or Base.ImageLength not in tags:
            return
        is_extra = tags.get(Base.NewSubfileType, 0) & _REDUCED_OR_MASK or tags.get(Base.SubfileType) == 2
        yield _Picture(offset, tags[Base.ImageWidth], tags[Base.ImageLength], bool(is_extra))
        children = tags.get(Base.SubIFDs, ())
        waiting += [tags.next, *(children[_MOST_PICTURES::-1] if isinstance(children, tuple) else [children])]
