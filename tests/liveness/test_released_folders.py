"""Folders as release 0.1.0 wrote them. Its cameras were fitted to copies of the `hopper` portrait."""

import shutil
from pathlib import Path

import pytest

import bonaface

RELEASED = Path(__file__).parent / "released"


def test_a_recapture_network_gives_the_score_that_it_gave(hopper):
    result = bonaface.liveness(hopper, detector=RELEASED / "recapture-network", explain=True)
    assert (result.outcome, result.liveness.model) == ("pass", "liveness@d42e583cd45a")
    assert (result.liveness.score, result.liveness.threshold) == (pytest.approx(0.06625, abs=0.002), 0.8)
    assert "our prints" in result.notes[0]
    assert result.evidence.heat_map.shape == result.evidence.face.shape[:2]


def test_a_camera_fitted_to_colour_texture_keeps_working(hopper):
    result = bonaface.liveness(hopper, profile=RELEASED / "camera-colour-lbp/profile.json")
    assert (result.outcome, result.cues["unknown_attack"].score) == ("pass", pytest.approx(0.294, abs=0.02))


def test_a_camera_fitted_to_the_replaced_network_is_kept_but_passes_nobody(hopper, phone, tmp_path):
    folder = shutil.copytree(RELEASED / "camera-network", tmp_path / "camera")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    result = bonaface.liveness(hopper, profile=folder / "profile.json")
    cue = result.cues["unknown_attack"]
    assert (result.outcome, cue.decision, cue.score) == ("retake", "undetermined", None)
    assert all(words in " ".join(result.reasons) for words in ("replaced", "bonaface fit-camera"))
    assert bonaface.liveness(phone, profile=folder / "profile.json").outcome == "review"
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
