import cv2
import numpy as np
import pytest

import bonaface
from bonaface.face.cards import Ghost, read_card
from bonaface.synthesis.cards import CardDesign, photograph_card, print_card


def card(holder, ghost, **design):
    return print_card(holder, ghost, CardDesign(**design), np.random.default_rng(0))


@pytest.mark.parametrize("size", [0.3, 0.8, 1.15])
def test_a_ghost_of_the_holder_is_no_second_face_whatever_its_size(portraits, size):
    found = read_card(card(portraits[0], portraits[0], ghost_size=size))
    assert (found.ghosts, found.portrait.other_faces) == ((Ghost.HOLDER,), 0)
    assert found.portrait.box[2] < 500


def test_a_ghost_of_someone_else_goes_to_review(portraits):
    result = bonaface.check(card(*portraits))
    assert result.outcome == "review"
    assert "someone else" in result.reasons[0]


def test_a_card_at_any_turn_is_not_called_tilted(portraits):
    flat = card(portraits[0], portraits[0], ghost_size=0.7)
    measures = bonaface.check(
        photograph_card(flat, np.random.default_rng(0), turn=130, slant=20)
    ).quality.measures
    assert abs(measures["head_pose_roll"]) < 8
    assert measures["face_count"] == 1


def test_a_bystander_in_a_photo_is_no_ghost(hopper, astronaut):
    beside = cv2.resize(astronaut, (600, 600))
    assert read_card(np.hstack([hopper, beside])).ghosts == ()


@pytest.mark.parametrize("name", ["alb", "aze"])
def test_the_sample_documents_are_acceptable(data, name):
    result = bonaface.check(data / "documents" / f"{name}.jpg")
    assert result.quality.acceptable
    assert not any("someone else" in reason for reason in result.reasons)
