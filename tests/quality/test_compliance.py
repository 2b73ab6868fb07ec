import json
from typing import get_args

import numpy as np
import pytest

import bonaface
from benchmarks import defects
from bonaface.errors import UsageError
from bonaface.face import find_portrait, read_portrait
from bonaface.profiles import Measure, Profile, SiteLimit
from bonaface.quality import LIMITS, assess
from bonaface.quality.assessment import REQUIREMENTS
from bonaface.reports.cases import case_html
from bonaface.reports.pictures import evidence_uris


@pytest.fixture(scope="module")
def londoner(data):
    return read_portrait(data / "london" / "bona_fide" / "001_neutral.jpg")


def test_a_passport_photo_and_icaos_sample_comply(londoner, data):
    assert londoner.pixels.shape[:2] == (531, 413)
    for portrait in (londoner, read_portrait(data / "chip" / "dg2_all_fields.dat")):
        quality = assess(portrait, LIMITS["enrolment"])
        assert quality.problems == {}
        assert quality.checklist == dict.fromkeys(REQUIREMENTS, True)


@pytest.mark.parametrize(
    ("defect", "requirement"),
    [
        (defects.coloured_background, "Plain background"),
        (defects.green_cast, "Natural colours"),
        (defects.red_eyes, "No red eyes"),
        (defects.hat, "Whole face free, up to the forehead"),
        (defects.squeezed, "Not squeezed or stretched"),
        (defects.stretched, "Not squeezed or stretched"),
    ],
)
def test_each_defect_fails_its_line_of_the_checklist(londoner, defect, requirement):
    portrait = find_portrait(defect(londoner, np.random.default_rng(0)))
    assert assess(portrait, LIMITS["enrolment"]).checklist[requirement] is False
    assert assess(portrait, LIMITS["default"]).checklist.get(requirement, True)


def test_a_photo_without_the_top_of_the_head_does_not_comply(londoner):
    cropped = find_portrait(londoner.pixels[round(londoner.box[1]) - 20 :])
    assert "top of the head" in assess(cropped, LIMITS["enrolment"]).problems["margin_above"]


def test_a_smile_is_not_neutral(portraits):
    assert "expression_neutrality" in assess(portraits[1], LIMITS["enrolment"]).problems


def test_every_measure_but_the_skins_lightness_can_be_limited_and_is_on_the_checklist(portraits):
    measured = set(assess(portraits[0], LIMITS["enrolment"]).measures) - {"skin_lightness"}
    listed = {name for names in REQUIREMENTS.values() for name in names}
    assert measured == set(get_args(Measure)) <= listed


def profile_file(folder, **settings):
    (path := folder / "office.json").write_text(json.dumps({"format_version": 1, **settings}))
    return path


def test_a_profile_file_tightens_a_limit_and_its_advice_follows(hopper, tmp_path):
    limits = [{"measure": "inter_eye_distance", "low": 300}, {"measure": "luminance_variance", "low": 0.5}]
    result = bonaface.check(hopper, profile=profile_file(tmp_path, quality="enrolment", limits=limits))
    assert "300 pixels" in result.quality.problems["inter_eye_distance"]
    assert "at least 0.5" in result.quality.problems["luminance_variance"]
    assert result.morph.decision == "bona_fide"


def test_a_loosened_limit_lets_the_photo_be_judged(astronaut):
    assert bonaface.check(astronaut).morph.decision == "undetermined"
    profile = Profile(limits=[SiteLimit(measure="inter_eye_distance", low=30)])
    assert bonaface.check(astronaut, profile=profile).morph.decision != "undetermined"


def test_capture_limits_bind_only_captures(hopper):
    profile = Profile(capture_limits=[SiteLimit(measure="inter_eye_distance", low=300)])
    assert "inter_eye_distance" in bonaface.liveness(hopper, profile=profile).quality.problems
    assert bonaface.check(hopper, profile=profile).quality.acceptable


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"measure": "sharpnes", "low": 1}, "sharpness"),
        ({"measure": "skin_lightness", "low": 50}, "measure"),
        ({"measure": "noise"}, "'low', 'high' or both"),
        ({"measure": "noise", "low": 2, "high": 1}, "above"),
    ],
)
def test_a_wrong_limit_is_refused(tmp_path, limit, cause):
    with pytest.raises(UsageError, match=cause):
        bonaface.Screener(profile_file(tmp_path, limits=[limit]))


def test_an_officer_sees_the_checklist_and_the_geometry_but_not_the_skins_lightness(hopper):
    result = bonaface.check(hopper, profile="enrolment", explain=True)
    page = case_html(result.to_dict(), evidence_uris(result.evidence))
    assert "Plain background" in page
    assert 'data-picture="geometry"' in page
    assert not any(word in page.lower() for word in ("lightness", "brightness", "luminance"))
