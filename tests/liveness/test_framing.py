import cv2
import numpy as np
import pytest

import bonaface
from bonaface.face import Portrait, find_portrait
from bonaface.face.landmarks import region_of
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.quality.framing import without_bars


def cropped(portrait, faces):
    face = region_of(portrait.landmarks)
    (left, top), side = np.round(face.centre - face.side * faces / 2).astype(int), round(face.side * faces)
    return portrait.pixels[top : top + side, left : left + side]


def padded(pixels, across, down, value=0):
    return np.pad(pixels, [(down, down), (across, across), (0, 0)], constant_values=value)


@pytest.mark.parametrize("bar", [0, 150])
def test_a_tight_crop_is_a_retake_and_padding_does_not_hide_it(portraits, bar):
    result = bonaface.liveness(padded(cropped(portraits[0], 1.2), bar, bar))
    assert (result.outcome, list(result.quality.problems)) == ("retake", ["frame_size"])


def test_a_close_selfie_is_no_tight_crop(portraits):
    assert assess(find_portrait(cropped(portraits[0], 1.55)[:, 20:-20]), CAPTURE_LIMITS).acceptable


@pytest.mark.parametrize(("across", "down", "value"), [(203, 0, 0), (0, 99, 16), (77, 101, 255)])
def test_bars_are_cut_off_even_after_compression(portraits, across, down, value):
    encoded = cv2.imencode(
        ".jpg", padded(portraits[0].pixels, across, down, value), [cv2.IMWRITE_JPEG_QUALITY, 75]
    )
    barred = Portrait(
        cv2.imdecode(encoded[1], cv2.IMREAD_COLOR), portraits[0].landmarks + np.array([across, down, 0])
    )
    trimmed = without_bars(barred)
    assert trimmed.pixels.shape == pytest.approx(portraits[0].pixels.shape, abs=8)
    assert trimmed.eyes == pytest.approx(portraits[0].eyes, abs=4)


def test_a_plain_wall_is_no_bar(portraits):
    pixels = np.full_like(portraits[0].pixels, 255)
    inside = cv2.ellipse(np.zeros(pixels.shape[:2], np.uint8), (260, 300), (190, 260), 0, 0, 360, 1, -1) > 0
    pixels[inside] = portraits[0].pixels[inside]
    portrait = Portrait(pixels, portraits[0].landmarks)
    assert without_bars(portrait) is portrait


def test_bars_do_not_change_the_score(hopper):
    plain, barred = (bonaface.liveness(each) for each in (hopper, padded(hopper, 280, 0)))
    assert (barred.outcome, barred.liveness.score) == ("pass", pytest.approx(plain.liveness.score, abs=0.1))
