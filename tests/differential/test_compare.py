import json
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageFilter

import bonaface


def test_one_person_passes_and_two_get_a_review(hopper, astronaut):
    same, different = bonaface.compare(hopper, hopper[::2, ::-2].copy()), bonaface.compare(hopper, astronaut)
    assert (same.outcome, same.match.same_person, same.reasons) == ("pass", True, ())
    assert (different.outcome, different.match.same_person) == ("review", False)
    assert "different people" in different.reasons[0]
    assert different.match.similarity < different.match.threshold < same.match.similarity <= 1


def test_the_order_of_the_photos_does_not_matter(hopper, astronaut):
    assert bonaface.compare(hopper, astronaut) == bonaface.compare(astronaut, hopper)


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (np.zeros_like, "No face"),
        (lambda pixels: np.hstack([pixels, pixels]), "more than one face"),
        (lambda pixels: Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(9)), "blurred"),
    ],
)
def test_a_face_that_cannot_be_recognised_is_neither_accused_nor_passed(hopper, spoil, advice):
    result = bonaface.compare(hopper, spoil(hopper))
    assert (result.outcome, result.match.same_person) == ("retake", None)
    assert result.reasons[0].startswith("Second photo")
    assert advice in " ".join(result.reasons)


def test_the_enrolment_profile_holds_the_first_photo_to_its_limits(hopper):
    result = bonaface.compare(hopper, hopper, profile="enrolment")
    assert (result.outcome, result.match.same_person) == ("retake", True)
    assert all(reason.startswith("First photo") for reason in result.reasons)


def test_people_match_across_sittings_and_not_each_other(mated):
    few = mated[:10]
    assert all(bonaface.compare(each.path, each.live).match.same_person for each in few)
    strangers = pairwise(few)
    assert not any(bonaface.compare(one.path, other.live).match.same_person for one, other in strangers)


def test_the_command_prints_pythons_answer(cli, hopper, astronaut, tmp_path):
    first, second = tmp_path / "first.png", tmp_path / "second.png"
    Image.fromarray(hopper).save(first)
    Image.fromarray(astronaut).save(second)
    run = cli("compare", first, second, "--json")
    assert (run.returncode, run.stderr) == (1, "")
    assert json.loads(run.stdout) == bonaface.compare(first, second).to_dict()
    assert list(json.loads(run.stdout)) == ["outcome", "reasons", "match"]
    missing = cli("compare", first, tmp_path / "missing.jpg")
    assert missing.returncode == 2
    assert "Second photo" in missing.stdout
