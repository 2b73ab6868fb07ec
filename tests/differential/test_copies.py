from io import BytesIO

import pytest
from PIL import Image, ImageFilter, ImageOps

from bonaface.detectors.differential.copies import is_copy
from bonaface.face import read_portrait


def saved(picture, quality):
    file = BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return file.getvalue()


COPIES = {
    "saved again": lambda picture: saved(picture, 20),
    "shrunk": lambda picture: saved(picture.resize((230, 270)), 60),
    "enlarged": lambda picture: picture.resize((1536, 1800)),
    "stretched": lambda picture: picture.resize((600, 560)),
    "cropped": lambda picture: picture.crop((150, 90, 380, 350)),
    "mirrored and tilted": lambda picture: ImageOps.mirror(picture).rotate(8),
    "grey and lighter": lambda picture: picture.convert("L").point(lambda value: 16 * value**0.5),
    "sharpened": lambda picture: picture.filter(ImageFilter.UnsharpMask(3, 150)),
}


@pytest.mark.parametrize("change", COPIES)
def test_a_changed_copy_is_still_a_copy(portraits, hopper, change):
    copy = read_portrait(COPIES[change](Image.fromarray(hopper)))
    assert is_copy(portraits[0], copy)
    assert is_copy(copy, portraits[0])


def test_another_person_is_no_copy(portraits):
    assert not is_copy(*portraits)


def test_another_photo_is_no_copy_even_from_the_same_sitting(london, mated):
    pairs = [(london(f"{person}_neutral"), london(f"{person}_smiling")) for person in ("025", "099", "115")]
    pairs += [(each.path, each.live) for each in mated[:5]]
    assert not any(is_copy(*map(read_portrait, pair)) for pair in pairs)
