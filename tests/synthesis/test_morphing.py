from dataclasses import replace

import numpy as np
import pytest

from bonaface.errors import UsageError
from bonaface.face import align, find_portrait, mesh
from bonaface.face.matcher import load_matcher
from bonaface.face.regions import mask_of
from bonaface.media import read_photo
from bonaface.synthesis import Recipe, blend, morph
from bonaface.synthesis.delivery import PASSPORT, SYNTHETIC_MARK, Delivery, deliver
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.warping import WARPS


@pytest.fixture(scope="module")
def pair(portraits):
    return [align(portrait, PASSPORT) for portrait in portraits]


@pytest.mark.parametrize("warp", WARPS)
def test_each_warp_reads_a_landmark_from_its_source(warp):
    inner = np.array([[60, 50], [140, 55], [100, 110], [70, 170], [135, 165]])
    frame = np.array([[-1, -1], [200, -1], [200, 220], [-1, 220]])
    moved = inner + np.random.default_rng(0).uniform(-8, 8, inner.shape)
    (places,) = WARPS[warp](np.vstack([inner, frame]), [np.vstack([moved, frame])], (200, 220))
    assert places[inner[:, 1], inner[:, 0]] == pytest.approx(moved, abs=0.3)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "latent"])
def test_a_morph_is_nearer_to_each_contributor_than_they_are_to_each_other(pair, family):
    made = find_portrait(morph(*pair, FAMILIES[family]).pixels)
    first, second, both = map(load_matcher().embed, (*pair, made))
    assert min(both @ first, both @ second) > first @ second


@pytest.mark.parametrize("warp", WARPS)
def test_weights_of_zero_give_the_first_photo(pair, warp):
    made = morph(*pair, Recipe(warp=warp, shape=0, colour=0, splice="none"))
    assert np.abs(made.pixels.astype(int) - pair[0].pixels).mean() < 0.1


def test_shape_and_colour_are_weighted_separately(pair):
    made = blend(*pair, Recipe(shape=1, colour=0))
    assert np.array_equal(made.portrait.pixels, made.carrier)
    assert np.abs(made.portrait.points - pair[0].points).max() > 3


@pytest.mark.parametrize("splice", ["feathered", "poisson"])
def test_splicing_keeps_the_surroundings_and_the_parts_asked_for(pair, splice):
    made = blend(*pair, Recipe(splice=splice, keep=("mouth",)))
    change = np.abs(made.portrait.pixels.astype(int) - made.carrier).mean(2)
    points = made.portrait.points
    assert change[mask_of("face", points, change.shape, grow=0.05) == 0].max() <= 1
    assert change[mask_of("mouth", points, change.shape) == 1].mean() < 0.5
    assert change[mask_of("eyes", points, change.shape) == 1].mean() > 5


def test_a_partial_morph_leaves_the_rest(pair):
    made = blend(*pair, Recipe(only=("eyes",)))
    (eye_x, eye_y), (tip_x, tip_y) = made.portrait.points[[mesh.LEFT_IRIS[0], mesh.NOSE_TIP]].astype(int)
    assert (made.area[eye_y, eye_x], made.area[tip_y, tip_x]) == pytest.approx((1, 0), abs=0.01)


@pytest.mark.parametrize(
    "change",
    [{"finish": (name,)} for name in ("sharpen", "smooth", "equalise")]
    + [{"refine": True}, {"jitter": 0.02}, {"landmarks": "dense"}, {"match_colour": False}],
    ids=str,
)
def test_each_setting_has_a_repeatable_effect(pair, change):
    changed = morph(*pair, replace(Recipe(), **change), seed=1).pixels
    assert not np.array_equal(changed, morph(*pair).pixels)
    assert np.array_equal(changed, morph(*pair, replace(Recipe(), **change), seed=1).pixels)


@pytest.mark.parametrize(
    "wrong", [{"shape": 1.5}, {"colour": float("nan")}, {"keep": ("ears",)}, {"warp": "x"}]
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(UsageError):
        Recipe(**wrong)


@pytest.mark.parametrize(
    ("file_format", "kilobytes"), [("jpg", 15), ("jp2", 15), ("jp2", None), ("png", None)]
)
def test_delivery_fits_the_size_and_marks_the_file(portraits, file_format, kilobytes):
    delivery = Delivery(passport_crop=True, print_scan=True, format=file_format, kilobytes=kilobytes)
    content = deliver(portraits[0], delivery)
    assert kilobytes is None or 13_000 < len(content) <= 15_000
    assert SYNTHETIC_MARK.encode() in content
    assert find_portrait(read_photo(content).pixels).eye_distance == pytest.approx(100, abs=4)


@pytest.mark.parametrize("family", ["spliced", "tps", "careful"])
def test_a_splice_leaves_no_seam_around_the_part_that_was_worked_on(portraits, family):
    first, second = portraits
    change = np.abs(morph(first, second, FAMILIES[family]).pixels.astype(int) - first.pixels).mean(2)
    rows, columns = np.flatnonzero(change.any(1)), np.flatnonzero(change.any(0))
    inside = change[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    assert inside.size < change.size / 2
    assert max(edge.mean() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1])) < 3
