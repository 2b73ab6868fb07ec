import json
import shutil

import numpy as np
import pytest

import bonaface
from bonaface.errors import UsageError
from bonaface.evaluation import calibrate, calibration
from bonaface.evaluation.single_finding import Judgement
from bonaface.profiles import load_profile
from bonaface.results import Finding


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Make a folder of "photos" that hold their own scores, to be read in this process."""

    def judge(source, live, detector, profile):
        text = source.read_text()
        finding = Finding.at_threshold(
            float(text.split()[0]), 0.5, f"{detector}@1", reliable="poor" not in text
        )
        return Judgement(finding, None, ())

    def run_here(function, items, **_):
        for item in items:
            try:
                yield function(item)
            except calibration.InputError:
                yield None

    def fill(scores):
        (tmp_path / "site").mkdir(exist_ok=True)
        for number, score in enumerate(scores):
            (tmp_path / "site" / f"{number}.jpg").write_text(str(score))
        return tmp_path / "site"

    monkeypatch.setattr(calibration, "judge", judge)
    monkeypatch.setattr(calibration, "ordered_map", run_here)
    monkeypatch.setattr(calibration, "plan_attacks", lambda *_: [])
    return fill


def test_the_threshold_leaves_room_for_photos_not_yet_seen(site):
    result = calibrate(site([*np.arange(100) / 100, "0.999 poor"]), false_alarm_rate=0.05)
    # With four above it, a new photo has 5 chances in 101 to be flagged; with five, it would have 6.
    assert result.calibrated.threshold == np.nextafter(0.95, 1)
    assert (result.photos, result.left_out) == (100, 1)
    assert (result.shipped.false_alarms, result.calibrated.false_alarms) == (0.5, 0.04)


@pytest.mark.parametrize(
    ("scores", "rate", "cause"),
    [
        (
            np.arange(100) / 100,
            0.01,
            "needs at least 300 genuine photos, and there are 100. They are enough for 3%",
        ),
        ([0.1, 0.2] * 30, 0.05, "without copies and those too poor to judge there are 2"),
        (np.linspace(0.5, 0.9, 60), 0.05, "picked for their high scores"),
    ],
)
def test_an_unfit_sample_is_refused_and_nothing_is_written(site, scores, rate, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        calibrate(site(scores), false_alarm_rate=rate, out=tmp_path / "site.json")
    assert not (tmp_path / "site.json").exists()


def test_the_review_queues_export_is_refused(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,label,origin\na.jpg,bona_fide,review_queue\n")
    with pytest.raises(UsageError, match="review queue"):
        calibrate(tmp_path, false_alarm_rate=0.5, unfiltered=True)


def test_a_profile_keeps_its_other_settings_and_no_other_file_is_replaced(site, tmp_path):
    photos, out = site(np.arange(30) / 40), tmp_path / "site.json"
    calibrate(photos, false_alarm_rate=0.5, out=out, profile="enrolment")
    calibrate(photos, false_alarm_rate=0.2, out=out, detector="liveness")
    calibrate(photos, false_alarm_rate=0.1, out=out)
    profile = load_profile(out)
    assert profile.quality == "enrolment"
    assert {each.model: each.false_alarm_rate for each in profile.thresholds} == {
        "morph@1": 0.1,
        "liveness@1": 0.2,
    }
    with pytest.raises(UsageError, match="is not a profile"):
        calibrate(photos, false_alarm_rate=0.5, out=photos / "0.jpg")


def test_check_uses_the_profile_and_the_cost_is_shown(data, tmp_path, cli):
    (tmp_path / "site").mkdir()
    originals = sorted((data / "portraits" / "canada").glob("*.jpg"))[:10]
    photos = [shutil.copy(path, tmp_path / "site") for path in originals]
    options = ["--false-alarm-rate", "40%", "--attacks", 3, "--workers", 1, "--json"]
    found = json.loads(cli("calibrate", tmp_path / "site", "--out", tmp_path / "site.json", *options).stdout)
    findings = [bonaface.check(photo, profile=tmp_path / "site.json").morph for photo in photos]
    assert {finding.threshold for finding in findings} == {found["calibrated"]["threshold"]}
    flagged = sum(finding.decision == "attack" for finding in findings)
    assert 0 < flagged / found["photos"] == found["calibrated"]["false_alarms"] <= 0.4
    assert found["attacks"] > 0
    assert found["calibrated"]["misses"] < 1


def test_a_doubtful_liveness_score_counts_unless_the_capture_is_poor(hopper, monkeypatch):
    from bonaface.detectors import appearance
    from bonaface.errors import InputError
    from bonaface.evaluation.calibration import _finding
    from bonaface.profiles import Profile

    monkeypatch.setattr(type(appearance.load()), "score", lambda *_: 0.7)
    assert _finding("liveness", Profile(), hopper, None).score == 0.7
    with pytest.raises(InputError, match="Too poor"):
        _finding("liveness", Profile(), hopper // 7, None)
