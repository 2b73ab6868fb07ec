import numpy as np
import pytest

from bonaface.face import find_portrait
from bonaface.synthesis.recapture import SPECIES
from bonaface.synthesis.recapture.camera import cut_to_frame
from bonaface.synthesis.recapture.canvas import Canvas


def capture(simulator, species, seed, size=96, span=2.5):
    return simulator.capture(species, np.random.default_rng(seed), size=size, span=span)


@pytest.mark.parametrize("species", [None, *SPECIES])
def test_a_seed_decides_the_capture(simulator, species):
    first = capture(simulator, species, 1)
    assert (first.shape[2], first.dtype) == (3, np.uint8)
    assert 40 <= min(first.shape[:2]) <= max(first.shape) <= 96
    assert np.array_equal(first, capture(simulator, species, 1))
    assert not np.array_equal(first, capture(simulator, species, 2))


@pytest.mark.parametrize("species", [None, *SPECIES])
def test_the_face_can_be_found_in_most_captures(simulator, species):
    found = [find_portrait(capture(simulator, species, seed, size=256)) for seed in range(5)]
    assert sum(portrait is not None for portrait in found) >= 3


def test_both_classes_share_the_person_the_room_and_the_camera(simulator):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        live, attack, again = simulator.captures([None, SPECIES[seed % 8], None], rng, size=96, span=2.5)
        assert np.array_equal(live, again)
        assert not np.array_equal(live, attack)


@pytest.mark.filterwarnings("error")
def test_no_draw_of_the_settings_breaks_the_drawing(simulator):
    spreads = [capture(simulator, SPECIES[seed % 8], seed, 64, 1 + seed % 5 / 2).std() for seed in range(240)]
    assert min(spreads) > 0


def test_a_frame_leaves_what_is_inside_it_untouched():
    pixels = np.random.default_rng(0).integers(1, 255, (64, 64, 3), dtype=np.uint8)
    framed = cut_to_frame(Canvas.square(64, 4, np.random.default_rng(0)), pixels, np.array([-1, -3, 1, 1]))
    assert np.array_equal(framed, pixels[:48, 16:48])
