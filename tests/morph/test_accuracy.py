import numpy as np

import bonaface
from bonaface.datasets import read_manifest
from bonaface.metrics import equal_error_rate


def test_london_is_told_apart_at_the_shipped_threshold(data):
    results = {}
    for entry in read_manifest(data / "london" / "single.csv"):
        results.setdefault(entry.cells["species"], []).append(bonaface.check(entry.path))
    real = results.pop("")
    assert np.mean([each.outcome == "pass" for each in real]) >= 0.95
    assert sorted(results) == ["facemorpher", "opencv"]
    for morphs in results.values():
        assert equal_error_rate(*([each.morph.score for each in group] for group in (real, morphs))) <= 0.03
        assert np.mean([each.outcome == "review" for each in morphs]) >= 0.95
