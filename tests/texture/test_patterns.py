import platform

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import feature

from bonaface.texture import colour_lbp, grid_histograms, label_count, lbp_histograms, local_binary_pattern

PEER_NAMES = {
    "plain": "default",
    "uniform": "nri_uniform",
    "rotation_invariant": "ror",
    "rotation_invariant_uniform": "uniform",
}

needs_plain_rounding = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="fused multiply-add moves scikit-image's ties"
)


@needs_plain_rounding
@pytest.mark.parametrize("kind", PEER_NAMES)
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (16, 2), (12, 1.5), (24, 3)])
def test_labels_equal_scikit_image_on_a_photo(hopper, kind, points, radius):
    grey = hopper[100:300, 150:350, 1]
    ours = local_binary_pattern(grey, points=points, radius=radius, kind=kind)
    np.testing.assert_array_equal(ours, feature.local_binary_pattern(grey, points, radius, PEER_NAMES[kind]))
    assert ours.max() < label_count(points, kind)


@needs_plain_rounding
@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    levels=st.sampled_from([1, 2, 5, 256]),
    points=st.integers(2, 20),
    radius=st.sampled_from([0.5, 1, 1.5, 2, 3]),
    kind=st.sampled_from(list(PEER_NAMES)),
)
def test_labels_equal_scikit_image_on_images_full_of_ties(shape, levels, points, radius, kind):
    image = (255 - np.random.default_rng(0).integers(levels, size=shape)).astype(np.uint8)
    np.testing.assert_array_equal(
        local_binary_pattern(image, points=points, radius=radius, kind=kind),
        feature.local_binary_pattern(image, points, radius, PEER_NAMES[kind]),
    )


def test_bits_run_anticlockwise_from_the_right():
    image = np.array([[0, 9, 0], [0, 6, 9], [0, 0, 0]])
    assert local_binary_pattern(image)[1, 1] == 0b101


@pytest.mark.parametrize("kind", ["rotation_invariant", "rotation_invariant_uniform"])
def test_a_quarter_turn_keeps_rotation_invariant_labels(kind):
    image = np.random.default_rng(0).random((20, 30))
    turned = local_binary_pattern(np.rot90(image), kind=kind)
    np.testing.assert_array_equal(turned, np.rot90(local_binary_pattern(image, kind=kind)))


def test_a_stack_is_labelled_plane_by_plane(hopper):
    planes = np.moveaxis(hopper[:90, :70], -1, 0)
    np.testing.assert_array_equal(
        local_binary_pattern(planes), [local_binary_pattern(each) for each in planes]
    )


@pytest.mark.parametrize("options", [{"points": 0}, {"points": 33}, {"radius": 0}, {"kind": "ror"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match="LBP needs"):
        local_binary_pattern(np.zeros((5, 5)), **options)


def test_each_cell_has_its_own_histogram():
    labels = np.array([[0, 0, 1, 2], [1, 1, 2, 2]], np.uint8)
    expected = [[1, 0, 0], [0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]]
    np.testing.assert_array_equal(grid_histograms(labels, 3, grid=(2, 2)).reshape(4, 3), expected)


def test_colour_lbp_has_six_histograms_and_the_third_is_of_value(hopper):
    face = hopper[150:214, 200:264]
    histograms = colour_lbp(face).reshape(6, 59)
    np.testing.assert_allclose(histograms.sum(1), 1, rtol=1e-5)
    np.testing.assert_array_equal(histograms[2], lbp_histograms(face.max(2)))
