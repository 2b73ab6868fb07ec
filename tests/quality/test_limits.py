import cv2
import numpy as np
import pytest

import bonaface
from bonaface.face import Framing, Portrait, align, find_portrait
from bonaface.quality import LIMITS, assess, judge
from bonaface.quality.measures import measure


@pytest.fixture(scope="module")
def face(portraits):
    return align(portraits[0], Framing(330, 420, eye_distance=80, eye_height=190))


def problems(face, pixels, profile="default"):
    return assess(Portrait(pixels, face.landmarks), LIMITS[profile]).problems


def resized(pixels, scale):
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def test_an_ordinary_portrait_is_acceptable(face):
    assert problems(face, face.pixels) == {}


def test_a_sharp_portrait_with_60_pixels_between_the_eyes_is_acceptable(face):
    quality = assess(find_portrait(resized(face.pixels, 60 / 80)), LIMITS["default"])
    assert quality.acceptable
    assert quality.measures["inter_eye_distance"] == pytest.approx(60, abs=2)


def test_a_thumbnail_fails_whether_or_not_it_is_enlarged(face):
    small = resized(face.pixels, 0.35)
    assert "inter_eye_distance" in assess(find_portrait(small), LIMITS["default"]).problems
    assert "sharpness" in problems(face, cv2.resize(small, (330, 420), interpolation=cv2.INTER_CUBIC))


@pytest.mark.parametrize("noise", [0, 6, 15])
def test_noise_does_not_make_a_blurred_photo_acceptable(face, noise):
    grain = np.random.default_rng(0).normal(0, noise, face.pixels.shape)
    pixels = np.clip(cv2.GaussianBlur(face.pixels, (0, 0), 2.5) + grain, 0, 255).astype(np.uint8)
    assert problems(face, pixels).keys() & {"sharpness", "noise"}


@pytest.mark.parametrize(("gain", "failed"), [(0.08, "dynamic_range"), (3, "over_exposure")])
def test_lost_detail_fails(face, gain, failed):
    assert failed in problems(face, cv2.convertScaleAbs(face.pixels, alpha=gain))


def test_a_darker_face_is_as_sharp_and_as_acceptable(face):
    darker = Portrait(cv2.convertScaleAbs(face.pixels, alpha=0.4), face.landmarks)
    assert measure(darker)["skin_lightness"] < 30
    assert measure(darker)["sharpness"] == pytest.approx(measure(face)["sharpness"], rel=0.03)
    assert assess(darker, LIMITS["default"]).acceptable


def test_enrolment_asks_for_more_and_says_what_to_change(face):
    tilted = cv2.warpAffine(face.pixels, cv2.getRotationMatrix2D((165, 210), 15, 1), (330, 420))
    portrait = find_portrait(tilted)
    assert assess(portrait, LIMITS["default"]).acceptable
    found = assess(portrait, LIMITS["enrolment"]).problems
    assert "405 pixels wide" in found["image_width"]
    assert "tilted" in found["head_pose_roll"]


def test_a_measure_that_is_not_a_number_fails(face):
    assert "sharpness" in judge(measure(face) | {"sharpness": float("nan")}, LIMITS["default"]).problems


def test_swapped_channels_and_negatives_are_named(astronaut, hopper):
    swapped = bonaface.check(astronaut[..., ::-1])
    assert (swapped.outcome, swapped.morph.decision) == ("retake", "undetermined")
    assert "BGR" in swapped.quality.problems["skin_blueness"]
    found = assess(Portrait(255 - hopper, find_portrait(hopper).landmarks), LIMITS["default"]).problems
    assert "negative_evidence" in found
    assert "skin_blueness" not in found
