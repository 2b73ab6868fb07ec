import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.datasets import read_manifest
from bonaface.detectors import appearance
from bonaface.errors import UsageError
from bonaface.face import Portrait, find_portrait
from bonaface.face.landmarks import region_of
from bonaface.models.card import SHIPPED
from bonaface.presentation.clip import Clip, Timeline


def test_a_portrait_passes_and_the_result_says_what_it_cannot_show(hopper):
    result = bonaface.liveness(hopper)
    assert (result.outcome, result.reasons, result.blinks) == ("pass", (), None)
    assert result.liveness.score == result.cues["appearance"].score < result.liveness.threshold
    notes = " ".join(result.notes)
    assert all(words in notes for words in ("Tested on", "3D masks", "only a challenge"))


def test_the_same_portrait_on_a_phone_goes_to_review(phone):
    result = bonaface.liveness(phone, explain=True)
    assert (result.outcome, result.liveness.decision) == ("review", "attack")
    assert "screen" in result.reasons[0]
    assert result.evidence.heat_map.shape == result.evidence.face.shape[:2]
    assert result.evidence.heat_map.max() > 0.5


@pytest.mark.parametrize("shift", [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)])
def test_the_verdict_holds_when_the_face_box_shifts_by_a_tenth(hopper, phone, shift):
    detector = appearance.load()
    for pixels, is_attack in ((hopper, False), (phone, True)):
        marks = find_portrait(pixels).landmarks
        moved = Portrait(pixels, marks + np.array([*shift, 0]) * region_of(marks).side)
        assert (detector.score(moved) >= detector.threshold) == is_attack


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [(lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4), "blurred"), (lambda pixels: pixels // 7, "dark")],
)
def test_a_poor_capture_is_neither_accused_nor_passed(hopper, phone, spoil, advice):
    for pixels in (hopper, phone):
        result = bonaface.liveness(spoil(pixels))
        assert (result.outcome, result.liveness.decision) == ("retake", "undetermined")
        assert advice in " ".join(result.reasons)
        assert result.liveness.score is not None


def test_no_face_is_a_retake_and_an_unreadable_file_an_error():
    wall = bonaface.liveness(np.full((200, 200, 3), 128, np.uint8), explain=True)
    assert (wall.outcome, wall.liveness.score) == ("retake", None)
    assert bonaface.liveness(b"not a picture").outcome == "error"


def test_a_retrained_network_is_used_by_its_folder(hopper, tmp_path):
    card = shutil.copytree(SHIPPED / "liveness", tmp_path / "strict") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": 0.0, "tested_on": "our prints"}))
    result = bonaface.liveness(hopper, detector=card.parent)
    assert (result.outcome, result.liveness.threshold) == ("review", 0)
    assert "our prints" in result.notes[0]


def test_a_detector_for_another_job_is_refused(hopper):
    with pytest.raises(UsageError, match="needs a liveness detector"):
        bonaface.liveness(hopper, detector="morph")


def test_the_command_reports_and_lists_what_it_flags(cli, hopper, phone, tmp_path):
    folder = tmp_path / "captures"
    folder.mkdir()
    Image.fromarray(hopper).save(folder / "a.png")
    Image.fromarray(phone).save(folder / "b <i>.png")
    (folder / "c.mp4").touch()
    out, report, flagged = (tmp_path / name for name in ("out.csv", "report.html", "flagged.csv"))
    done = cli(
        "liveness", folder, "--json", "--out", out, "--report", report, "--flagged", flagged, "--workers", 1
    )
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [each["outcome"] for each in results]) == (2, ["pass", "review", "error"])
    assert results[0] == bonaface.liveness(folder / "a.png").to_dict()
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert float(rows[1]["cues_appearance_score"]) == results[1]["liveness"]["score"]
    assert "b &lt;i&gt;.png" in report.read_text()
    assert [entry.path.resolve() for entry in read_manifest(flagged)] == [folder / "b <i>.png"]

    labelled = flagged.read_text()
    refused = cli("liveness", folder, "--flagged", flagged)
    assert (refused.returncode, flagged.read_text()) == (2, labelled)
    assert "may hold labels" in refused.stderr


def test_a_folder_of_frames_is_one_video(cli, data, tmp_path):
    frames = shutil.copytree(data / "nuaa_runs/attack/0002_01_04_03", tmp_path / "frames")
    (line,) = cli("liveness", frames, "--frames", "--json").stdout.splitlines()
    result = json.loads(line)
    assert (result["outcome"], result["blinks"]) == ("review", [])
    assert set(result["cues"]) == {"appearance", "motion", "life_signs"}


@pytest.mark.parametrize(
    ("name", "outcome"), [("bona_fide", "pass"), ("print", "review"), ("screen", "review")]
)
def test_real_phone_photos(data, name, outcome):
    assert bonaface.liveness(data / f"phone_stills/{name}.jpg").outcome == outcome


@pytest.mark.parametrize(("score", "outcome"), [(0.49, "pass"), (0.5, "retake"), (0.999, "review")])
def test_a_doubtful_score_neither_accuses_nor_passes(hopper, monkeypatch, score, outcome):
    monkeypatch.setattr(type(appearance.load()), "score", lambda *_: score)
    result = bonaface.liveness(hopper)
    assert (result.outcome, result.liveness.score) == (outcome, score)


@pytest.mark.parametrize(("last", "outcome"), [(0.6, "pass"), (0.999, "retake")])
@pytest.mark.parametrize("darkening", [1, 12])
def test_one_telling_frame_keeps_a_video_from_passing(portraits, monkeypatch, darkening, last, outcome):
    face = portraits[0]
    frames = (face, Portrait(face.pixels, face.landmarks), Portrait(face.pixels // darkening, face.landmarks))
    timeline = Timeline(*np.array([Timeline.row(time_s, face) for time_s in np.arange(0, 3, 0.1)]).T)
    monkeypatch.setattr(type(appearance.load()), "score", lambda _, each: last if each is frames[2] else 0.1)
    result = bonaface.Screener().liveness(Clip(timeline, frames, same_person=True))
    assert (result.outcome, result.liveness.score) == (outcome, 0.1)
