from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

from bonaface.errors import InputError
from bonaface.media import read_photo

PHOTO = np.random.default_rng(0).integers(0, 256, (120, 90, 3), np.uint8)
THUMBNAIL, GREY = PHOTO[::3, ::3], PHOTO[..., 0]


def tiff(*pages, **options):
    """Each page is its pixels and tifffile's options for it."""
    file = BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for pixels, page in pages:
            writer.write(pixels, metadata=None, **page)
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True}])
@pytest.mark.parametrize("first", [{}, {"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}])
def test_a_thumbnail_is_passed_over(first, options):
    content = tiff((THUMBNAIL, first), (PHOTO, {}), **options)
    if "bigtiff" in options and "subifds" in first:
        with pytest.raises(InputError, match="Only the thumbnail"):
            read_photo(content)
    else:
        assert np.array_equal(read_photo(content).pixels, PHOTO)


@pytest.mark.parametrize("second", [255 - PHOTO, THUMBNAIL, np.zeros((400, 200, 3), np.uint8)])
def test_of_real_pages_the_first_is_read(second):
    assert np.array_equal(read_photo(tiff((PHOTO, {}), (second, {}))).pixels, PHOTO)


def test_a_raw_file_is_not_judged_on_its_thumbnail():
    raw = tiff((THUMBNAIL, {"subfiletype": 1, "subifds": 1}), (GREY.astype("u2"), {"photometric": "cfa"}))
    with pytest.raises(InputError, match="raw camera data"):
        read_photo(raw)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_white_is_zero(kind, compression):
    levels = ~(GREY.astype(kind) * (np.iinfo(kind).max // 255))
    content = tiff((levels, {"photometric": "miniswhite", "compression": compression}))
    for source in (content, Image.open(BytesIO(content))):
        assert np.array_equal(read_photo(source).pixels[..., 0], GREY)


def test_twelve_bits_and_white_is_zero_give_one_picture(data):
    names = "twelve_bit.tif", "white_is_zero.tif"
    first, second = (read_photo(data / "awkward/files" / name).pixels for name in names)
    assert np.array_equal(first, second)
    assert (first.min(), first.max()) == (0, 255)


def test_32_bits_are_refused_rather_than_read_as_black():
    with pytest.raises(InputError, match="32-bit"):
        read_photo(tiff((GREY.astype(np.uint32), {})))
