from dataclasses import replace

import numpy as np
import pytest

from bonaface.face import find_portrait, read_portrait
from bonaface.quality.colour_faults import negative_evidence, skin_blueness

BLUE, NEGATIVE = 0.12, 2


def recoloured(portrait, change):
    return replace(portrait, pixels=np.clip(change(portrait.pixels), 0, 255).astype(np.uint8, order="C"))


def grey(pixels):
    return np.repeat(pixels.mean(2, keepdims=True), 3, 2)


@pytest.mark.parametrize("light", [(1, 1, 1), (0.35, 0.3, 0.28), (1, 0.85, 0.6)])
def test_only_swapped_channels_make_skin_blue(portraits, light):
    for portrait in portraits:
        lit = recoloured(portrait, lambda pixels: pixels * light)
        assert skin_blueness(lit) < 0
        assert skin_blueness(recoloured(lit, lambda pixels: pixels[..., ::-1])) > BLUE


def test_cool_light_is_no_swap(portraits):
    for portrait in portraits:
        assert skin_blueness(recoloured(portrait, lambda pixels: pixels * (0.84, 0.95, 1.12))) < BLUE


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.9, 0.75), (0.98, 1, 1.03)])
def test_a_grey_photo_is_not_blue(portraits, tint):
    assert skin_blueness(recoloured(portraits[0], lambda pixels: grey(pixels) * tint)) < BLUE


def test_dark_skin_is_told_as_surely(data):
    for path in sorted((data / "populations/nigeria").iterdir())[:10]:
        portrait = read_portrait(path)
        assert skin_blueness(portrait) < -BLUE
        assert negative_evidence(portrait) < -NEGATIVE


def test_a_negative_is_told_in_colour_and_in_grey(portraits):
    for portrait in (*portraits, recoloured(portraits[1], grey)):
        assert negative_evidence(portrait) < -NEGATIVE
        assert negative_evidence(recoloured(portrait, np.invert)) > NEGATIVE


def test_the_mesh_that_is_found_on_a_negative_tells_it_too(data):
    portrait = read_portrait(data / "awkward/files/white_is_zero.tif")
    assert negative_evidence(portrait) < -NEGATIVE
    assert negative_evidence(find_portrait(255 - portrait.pixels)) > NEGATIVE
