import gc
from dataclasses import replace

import numpy as np
import pytest

from bonaface.detectors.morph import load
from bonaface.detectors.morph.explanation import heat_map, rarity, strongest_regions
from bonaface.detectors.morph.view import CELL, FACE_CELLS, HEAD
from bonaface.face import align, mesh


@pytest.mark.parametrize(
    ("landmark", "name"),
    [
        (mesh.LEFT_IRIS[0], "the eye on the photo's left"),
        (mesh.RIGHT_CHEEK, "the cheek on the photo's right"),
        (mesh.NOSE_TIP, "the nose"),
        (mesh.LOWER_LIP, "the mouth"),
        (151, "the forehead"),
    ],
)
def test_evidence_at_a_landmark_names_its_region(portraits, landmark, name):
    x, y = align(portraits[0], HEAD).points[landmark].astype(int) // CELL
    evidence = np.zeros(FACE_CELLS.shape)
    evidence[y, x] = 1
    assert strongest_regions(evidence)[0] == name


@pytest.mark.parametrize(("score", "count"), [(0.5, "About 500"), (0.995, "About 5"), (1, "Fewer than 3")])
def test_rarity_counts_the_genuine_photos_that_reach_the_score(score, count):
    assert rarity(score, [each / 400 for each in range(400)]).startswith(f"{count} in 1,000 genuine")


def test_the_strongest_cells_stand_out_of_a_face_that_is_all_above_the_threshold():
    excess = np.full(FACE_CELLS.shape, 2.0)
    excess[10, 5] = 2.3
    heat = heat_map(excess)
    assert (heat[10 * CELL + 8, 5 * CELL + 8], heat[250, 200]) == pytest.approx((1, 0.5), abs=0.02)
    assert heat_map(-excess).max() < 0.2


def test_the_heat_map_peaks_where_the_face_does_when_the_face_makes_the_score(portraits, monkeypatch):
    logits = np.where(FACE_CELLS > 0, 9.0, 6.5)
    logits[13, 9] = 9.7
    detector = load("morph")
    monkeypatch.setattr(detector, "_read", lambda _: (None, logits))
    heat = detector.explain(portraits[0], 0.8)[2]
    assert [each // CELL for each in np.unravel_index(heat.argmax(), heat.shape)] == [13, 9]


def test_describing_a_scored_photo_runs_no_network_and_keeps_nothing(portraits, monkeypatch):
    detector, portrait = load("morph"), replace(portraits[0])
    expected, score = detector.describe(replace(portrait), 0.9), detector.score(portrait)
    monkeypatch.setattr(detector, "_networks", None)
    assert (detector.describe(portrait, 0.9), score < 0.9) == (expected, True)
    gc.collect()
    kept = len(detector._logits_of)
    del portrait
    assert len(detector._logits_of) == kept - 1
