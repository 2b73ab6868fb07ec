import numpy as np
import pytest

import bonaface
from bonaface.datasets import read_manifest
from bonaface.metrics import equal_error_rate

FAMILIES = ["facemorpher", "opencv"]


@pytest.fixture(scope="module")
def london(data):
    results = {}
    for entry in read_manifest(data / "london" / "single.csv"):
        results.setdefault(entry.cells["species"] or "real", []).append(bonaface.check(entry.path))
    return results


def test_real_photos_pass(london):
    assert np.mean([each.outcome == "pass" for each in london["real"]]) >= 0.95


@pytest.mark.parametrize("family", FAMILIES)
def test_morphs_score_above_real_photos(london, family):
    real, morphs = ([each.morph.score for each in london[name]] for name in ("real", family))
    assert equal_error_rate(real, morphs) <= 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_morphs_go_to_review(london, family):
    assert np.mean([each.outcome == "review" for each in london[family]]) >= 0.95
