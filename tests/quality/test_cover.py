import cv2
import numpy as np
import pytest

import bonaface
from benchmarks import defects
from bonaface.face import Portrait, align, find_portrait
from bonaface.media.video import read_frames
from bonaface.quality import LIMITS, assess
from bonaface.quality.visibility import OUTPUTS, VIEW, visibility
from bonaface.training.quality import likenesses
from bonaface.training.quality.canvas import CANVAS, Canvas
from bonaface.training.quality.examples import example


@pytest.mark.parametrize(
    ("cover", "advice"),
    [
        (defects.mask, "mouth is covered"),
        (defects.hand, "mouth is covered"),
        (defects.sunglasses, "eyes are covered"),
        (defects.glare, "Glare"),
    ],
)
def test_a_covered_face_gets_a_retake_that_says_why(portraits, cover, advice):
    result = bonaface.check(cover(portraits[0], np.random.default_rng(0)))
    assert (result.outcome, result.morph.decision) == ("retake", "undetermined")
    assert advice in result.reasons[0]
    assert not any("blurred" in reason for reason in result.reasons)


def test_a_masked_face_is_neither_accused_of_spoofing_nor_matched(portraits, hopper):
    masked = defects.mask(portraits[0], np.random.default_rng(0))
    for result in (bonaface.liveness(masked), bonaface.compare(hopper, masked)):
        assert result.outcome == "retake"
        assert "covered" in result.reasons[0]


@pytest.mark.parametrize("gain", [1, 0.25])
def test_spectacles_a_cap_and_a_dark_face_hide_nothing(hopper, gain):
    measures = visibility(find_portrait(cv2.convertScaleAbs(hopper, alpha=gain)))
    assert min(measures[name] for name in ("human_face", "eyes_visible", "mouth_occlusion_prevention")) > 0.9


@pytest.mark.parametrize("remake", [likenesses.statue, likenesses.cartoon, likenesses.animal])
def test_a_likeness_is_no_person(portraits, remake):
    canvas = Canvas(align(portraits[1], CANVAS), [portraits[0].pixels], np.random.default_rng(0))
    remake(canvas)
    likeness = Portrait(canvas.pixels.clip(0, 255).astype(np.uint8), canvas.face.landmarks)
    assert "human_face" in assess(likeness, LIMITS["default"]).problems


def test_real_masks_and_animals_get_retakes(data):
    paths = sorted((data / "awkward").glob("[mn]*/[am]*.jpg"))
    assert len(paths) == 17
    assert {bonaface.check(path).outcome for path in paths} == {"retake"}


def test_closed_eyes_are_seen_behind_spectacles(data):
    frames = read_frames(data / "blinks" / "000003M_FBN.avi")
    shut = next(frame for frame in frames if frame.time_s > 0.32)
    assert "eyes_not_shut" in assess(find_portrait(shut.pixels), LIMITS["default"]).problems


def test_training_examples_are_seeded_and_their_truth_is_in_range(portraits):
    face, scraps = align(portraits[1], CANVAS), [portraits[0].pixels[-96:, :96]]
    examples = [example(face, scraps, np.random.default_rng(seed)) for seed in range(40)]
    views, truth, _ = map(np.stack, zip(*examples, strict=True))
    assert views.shape == (40, VIEW.height, VIEW.width, 3)
    assert 0 <= np.nanmin(truth) < np.nanmax(truth) < 1.01
    assert 0.1 < np.nanmean(truth[:, OUTPUTS.index("mouth")]) < 0.5
    assert np.array_equal(views[7], example(face, scraps, np.random.default_rng(7))[0])
