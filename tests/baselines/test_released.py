"""The folders in released/ are as version 0.1.0 wrote them, from the photos of `manifest`."""

import json
from pathlib import Path

import pytest

from bonaface.detectors import load_detector

RELEASED = Path(__file__).with_name("released")
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.mark.parametrize("folder", ANSWERS)
def test_a_folder_of_the_first_release_gives_the_same_answers(folder, portraits):
    detector = load_detector(RELEASED / folder)
    found = {name: getattr(detector, name) for name in ("identity", "task", "threshold")}
    assert found | {"score": pytest.approx(detector.score(*portraits), abs=0.03)} == ANSWERS[folder]
