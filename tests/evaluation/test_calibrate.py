import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import bonaface
from bonaface.datasets import write_table
from bonaface.errors import UsageError
from bonaface.evaluation import calibrate, calibrate_matcher, calibration, data_sets, match_calibration
from bonaface.profiles import Profile, SiteThreshold, load_profile
from bonaface.results import Finding, Result


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Make a folder of "photos" that hold their own scores, to be read in this process."""

    def run_detector(_, detector, source, live):
        text = source.read_text()
        finding = Finding.at_threshold(
            float(text.split()[0]), 0.5, f"{detector}@1", reliable="poor" not in text
        )
        return Result(outcome=None, reasons=(), findings={detector: finding})

    def run_here(function, items, on_failure, **_):
        for item in items:
            try:
                yield function(item)
            except OSError, ValueError:
                yield on_failure(item, "It is not a photo.")

    def fill(scores):
        (tmp_path / "site").mkdir(exist_ok=True)
        for number, score in enumerate(scores):
            (tmp_path / "site" / f"{number}.jpg").write_text(str(score))
        return tmp_path / "site"

    monkeypatch.setattr(bonaface.Screener, "run_detector", run_detector)
    monkeypatch.setattr(data_sets, "ordered_map", run_here)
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
        ([0.1, 0.2] * 30, 0.05, "there are 2. Left out as copies of another: 58"),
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


def test_missing_and_unreadable_files_are_named(site, tmp_path):
    site([*np.arange(6) / 20, "noise"])
    rows = [{"path": f"site/{number}.jpg"} for number in range(40)]
    write_table(manifest := tmp_path / "week.csv", ["path"], rows)
    causes = r"missing: 33, such as .*7\.jpg\. Left out as unreadable: 1, such as .*6\.jpg: It is not a photo"
    with pytest.raises(UsageError, match=causes):
        calibrate(manifest, false_alarm_rate=0.1)
    assert calibrate(manifest, false_alarm_rate=0.5).left_out_by_cause == {"missing": 33, "unreadable": 1}


def test_liveness_is_calibrated_on_the_live_captures_of_pairs(site, tmp_path):
    site([*np.arange(6) / 20, 0.45])
    rows = [{"path": "site/6.jpg", "live": f"site/{number}.jpg"} for number in range(6)]
    write_table(manifest := tmp_path / "pairs.csv", ["path", "live"], rows)
    result = calibrate(manifest, false_alarm_rate=0.5, detector="liveness")
    assert (result.photos, result.calibrated.threshold) == (6, np.nextafter(0.15, 1))


@pytest.mark.parametrize("start", [None, "enrolment", "default", "other.json"])
def test_calibrating_into_a_profile_drops_nothing_from_it(site, start, tmp_path, monkeypatch):
    def chosen(model):
        return SiteThreshold(model=model, threshold=0.3, false_alarm_rate=0.01, chosen_on="photos")

    monkeypatch.chdir(tmp_path)
    Profile(thresholds=(chosen("liveness@1"),)).write(tmp_path / "other.json")
    earlier = Profile(
        name="desk", quality="enrolment", thresholds=(chosen("morph@0"),), matcher="refit", one_class="."
    )
    earlier.write(out := tmp_path / "camera" / "profile.json")
    calibrate(site(np.arange(30) / 40), false_alarm_rate=0.5, out=out, profile=start)
    after = Profile.read(out)
    assert (after.name, after.matcher, after.one_class) == ("desk", earlier.matcher, earlier.one_class)
    assert after.quality == ("default" if start == "default" else "enrolment")
    assert after.thresholds[0] == chosen("morph@0")
    assert [each.model for each in after.thresholds[1:]] == ["liveness@1"] * (start == "other.json") + [
        "morph@1"
    ]


def test_a_profile_with_another_camera_model_is_refused_before_the_work(tmp_path):
    for name in ("a", "b"):
        Profile(one_class=name).write(tmp_path / f"{name}.json")
    with pytest.raises(UsageError, match="would replace it"):
        calibrate("no-photos", false_alarm_rate=0.5, out=tmp_path / "a.json", profile=tmp_path / "b.json")


@pytest.fixture
def people(site, tmp_path, monkeypatch):
    """Make two "photos" each of 30 people a group, which hold embeddings. Those of "close" look alike."""
    matcher = SimpleNamespace(identity="matcher@1", own_threshold=0.4, require_telling_apart=bool)
    monkeypatch.setattr(match_calibration, "load_matcher", lambda _: matcher)
    monkeypatch.setattr(match_calibration, "_embed", lambda _, entry: np.loadtxt(entry.path))

    def write(*groups):
        random, rows = np.random.default_rng(0), []
        for group, person in ((group, person) for group in groups for person in range(30)):
            face = random.normal(0.7 * (group == "close"), 1, 128)
            (folder := tmp_path / "people" / f"{group}{person}").mkdir(parents=True)
            for name in ("a.jpg", "b.jpg"):
                vector = face + random.normal(0, 0.3, 128)
                np.savetxt(folder / name, vector / np.linalg.norm(vector))
                rows.append({"path": folder / name, "subject": folder.name, "source": group})
        write_table(tmp_path / "people.csv", list(rows[0]), rows)
        return tmp_path / "people.csv"

    write.matcher = matcher
    return write


def test_the_match_threshold_holds_in_the_worst_group(people, tmp_path):
    result = calibrate_matcher(people("far", "close"), false_match_rate=0.01, out=tmp_path / "site.json")
    before, after = (each.groups["source: close"] for each in (result.shipped, result.calibrated))
    assert 0.008 < after.false_matches <= 0.01 < before.false_matches
    assert (after.false_non_matches, result.people) == (0, 60)
    assert result.calibrated.groups["everybody"].false_matches < 0.003
    assert load_profile(tmp_path / "site.json").threshold_for("matcher@1", 0) == result.calibrated.threshold


def test_the_match_threshold_is_lowered_only_for_a_looser_rate(people):
    manifest = people("far", "away")
    assert calibrate_matcher(manifest).calibrated.threshold == 0.4
    assert calibrate_matcher(manifest, false_match_rate=0.01).calibrated.threshold < 0.3


def test_a_bare_network_gets_its_first_threshold_and_a_place_in_the_profile(people, tmp_path):
    people.matcher.own_threshold = None
    result = calibrate_matcher(
        people("far", "away"), matcher=tmp_path / "own.onnx", out=tmp_path / "site.json"
    )
    assert result.shipped is None
    assert 0.2 < result.calibrated.threshold < 0.4
    assert json.loads((tmp_path / "site.json").read_text())["matcher"] == "own.onnx"


def test_one_person_is_never_taken_for_two_strangers(people, tmp_path):
    manifest = people("far")
    assert calibrate_matcher(tmp_path / "people", false_match_rate=0.01).people == 30
    with pytest.raises(UsageError, match="3,000 pairs of different people, as from 78 people"):
        calibrate_matcher(manifest)
    manifest.write_text(manifest.read_text().replace("subject", "remark"))
    with pytest.raises(UsageError, match=r"seem to be one person, such as .*far\d+.a\.jpg"):
        calibrate_matcher(manifest, false_match_rate=0.01)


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
    from bonaface.evaluation.calibration import _finding

    monkeypatch.setattr(type(appearance.load()), "score", lambda *_: 0.7)
    assert _finding("liveness", Profile(), hopper, None).score == 0.7
    assert _finding("liveness", Profile(), hopper // 7, None) is None
