"""The study in released/ is as version 0.1.0 wrote it. Its third participant stopped after two answers."""

import shutil
from pathlib import Path

import pytest

from bonaface.study.analysis import analyse_study
from bonaface.study.folder import read_study
from bonaface.study.sessions import Sessions
from bonaface.study.wording import Wording

RELEASED = Path(__file__).with_name("released")
THIRD_COOKIE = "KcEF-ec_AxNlgOqzPLGhtRfbOqLHnetWRzIRcRTvFbA"


def test_it_gives_the_same_results_with_the_same_matcher():
    analysis = analyse_study(RELEASED)
    assert (analysis.participants, analysis.unfinished) == (2, 1)
    assert analysis.auc_by_image_type == {"baseline": 0, "morph": 1}
    assert analysis.matcher.model == "matcher@55533b28a958"
    similarities = [0.9817, 0.9826, 0.9813, 0.9826]
    assert list(analysis.matcher.similarities.values()) == pytest.approx(similarities, abs=0.005)


def test_a_participant_goes_on_where_they_stopped(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "study")
    assert Wording.read(folder / "wording.json").self_identification.options == ("North", "Another group")
    sessions = Sessions(study := read_study(folder), folder)
    third = sessions.find(THIRD_COOKIE)
    assert [step.position for step in third.coming(study)] == [3, 4]
    assert sessions.answer(third, 3, 1, 800) == 1
    assert third.last(study).trial.id in ("t001", "t003")
    assert (folder / "responses.csv").read_text().startswith((RELEASED / "responses.csv").read_text())
