import json

import cv2
import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.errors import UsageError
from bonaface.profiles import Profile, SiteThreshold
from bonaface.synthesis import morph
from bonaface.synthesis.recipe import FAMILIES


@pytest.fixture(scope="module")
def morphed(portraits):
    return morph(*portraits, FAMILIES["whole"]).pixels


def test_a_real_photo_passes_and_its_morph_goes_to_review(hopper, morphed):
    real, attack = bonaface.check(hopper), bonaface.check(morphed)
    assert (real.outcome, real.morph.decision, real.reasons) == ("pass", "bona_fide", ())
    assert (attack.outcome, attack.morph.decision) == ("review", "attack")
    assert "morphing" in attack.reasons[0]
    assert 0 <= real.morph.score < real.morph.threshold <= attack.morph.score <= 1


def test_every_kind_of_input_gives_the_same_result(hopper, tmp_path):
    Image.fromarray(hopper).save(path := tmp_path / "a.png")
    sources = (hopper, Image.fromarray(hopper), path, str(path), path.read_bytes())
    assert len({bonaface.check(source).morph for source in sources}) == 1


def test_a_blurred_morph_is_neither_accused_nor_passed(morphed):
    result = bonaface.check(cv2.GaussianBlur(morphed, (0, 0), 3))
    assert (result.outcome, result.morph.decision) == ("retake", "undetermined")
    assert result.morph.score is not None


def test_a_stricter_profile_does_not_hide_a_morph(hopper, morphed):
    assert bonaface.check(hopper, profile="enrolment").outcome == "retake"
    assert bonaface.check(morphed, profile="enrolment").outcome == "review"


def test_no_face_and_two_faces_are_retakes(hopper):
    nobody, two = bonaface.check(np.zeros((300, 300, 3), np.uint8)), bonaface.check(np.hstack([hopper] * 2))
    assert (nobody.outcome, nobody.morph.score) == ("retake", None)
    assert two.outcome == "retake"
    assert "more than one face" in two.reasons[0]


def test_an_unreadable_photo_is_a_result(tmp_path):
    result = bonaface.check(tmp_path / "missing.jpg").to_dict()
    assert result["outcome"] == "error"
    assert "morph" not in result


def test_the_heat_map_is_hot_on_a_morph_and_never_serialised(hopper, morphed):
    real, attack = (bonaface.check(each, explain=True) for each in (hopper, morphed))
    assert attack.evidence.heat_map.shape == attack.evidence.face.shape[:2]
    assert attack.evidence.heat_map[150:220, 80:208].mean() > 0.5 > real.evidence.heat_map.mean()
    assert json.dumps(attack.to_dict()) == json.dumps(bonaface.check(morphed).to_dict())


def site(model):
    return Profile(thresholds=[SiteThreshold(model=model, threshold=0, false_alarm_rate=0.01, chosen_on="")])


def test_a_site_threshold_holds_only_for_its_own_model(hopper, tmp_path):
    site(bonaface.check(hopper).morph.model).write(path := tmp_path / "site.json")
    assert bonaface.check(hopper, profile=path).outcome == "review"
    outdated = bonaface.check(hopper, profile=site("morph@older"))
    assert (outdated.outcome, outdated.morph) == ("pass", bonaface.check(hopper).morph)
    assert "bonaface calibrate" in outdated.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format_version": 2}', "format version"), ('{"qualty": "default"}', "qualty"), ("{", "not valid")],
)
def test_a_wrong_profile_names_the_cause(hopper, tmp_path, text, cause):
    (path := tmp_path / "site.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        bonaface.check(hopper, profile=path)
