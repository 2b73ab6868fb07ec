"""Folders that release 0.1.0's `refit` wrote, from made-up people, and the answers that it gave with them."""

import json
import shutil
from pathlib import Path

import pytest

import bonaface
from bonaface.detectors import load_detector
from bonaface.detectors.differential import load_folder
from bonaface.errors import OutdatedModelError
from bonaface.face import find_portrait
from bonaface.face.matcher import load_matcher
from bonaface.synthesis import morph

RELEASED = Path(__file__).with_name("released")
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_folder_keeps_its_matcher_and_its_settings(name, hopper, astronaut):
    match = bonaface.compare(hopper, astronaut, profile=RELEASED / name / "profile.json").to_dict()["match"]
    assert match == pytest.approx(ANSWERS[name]["match"], abs=0.003)
    card = load_matcher(RELEASED / name).card
    assert (card.false_alarm_rate, card.chosen_on) == (0.002, "made-up people")


@pytest.mark.parametrize("name", ANSWERS)
def test_its_pair_cues_give_the_same_scores(name, portraits):
    detector, then = load_folder(RELEASED / name, "differential-pair"), ANSWERS[name]["pair"]
    assert (detector.identity, detector.threshold) == (then["model"], then["threshold"])
    assert detector.score(*portraits) == pytest.approx(then["score"], rel=0.2)


@pytest.mark.parametrize("name", ANSWERS)
def test_its_fusion_is_never_applied_to_the_new_morph_model_and_nothing_passes(name, hopper, portraits):
    with pytest.raises(OutdatedModelError, match="bonaface refit"):
        load_detector(RELEASED / name)
    live = morph(portraits[0], find_portrait(hopper[:, ::-1].copy())).pixels
    result = bonaface.Screener(RELEASED / name / "profile.json", liveness_detector=None).check(hopper, live)
    assert (result.outcome, result.match.same_person) == ("retake", True)
    assert (result.differential.decision, result.differential.score) == ("undetermined", None)
    assert "bonaface refit" in " ".join(result.reasons)


def test_a_folder_that_is_named_like_a_matcher_stays_a_folder(tmp_path, hopper):
    shutil.copytree(RELEASED / "dlib", tmp_path / "dlib")
    (tmp_path / "site.json").write_text('{"format_version": 1, "matcher": "dlib"}')
    assert bonaface.compare(hopper, hopper, profile=tmp_path / "site.json").match.threshold == 0.95
