import numpy as np
import pytest

from benchmarks.baselines import sets
from benchmarks.baselines.__main__ import with_table
from benchmarks.baselines.bench import Bench, detector_row
from bonaface.datasets import read_manifest
from bonaface.detectors.baselines import load_trained
from bonaface.errors import UsageError
from bonaface.training.baselines import Settings, score_files


def test_a_table_replaces_its_own_part_of_the_page():
    page = "a\n<!-- table: x -->\nold\n<!-- end -->\nb\n<!-- table: y -->\nkept\n<!-- end -->\n"
    assert with_table(page, "x", "new\n") == page.replace("old", "new")
    with pytest.raises(UsageError, match="table: z"):
        with_table(page, "z", "new\n")


def test_a_row_holds_each_species_and_scores_are_kept(manifest, tmp_path):
    bench = Bench(manifest.parent, tmp_path, workers=1)
    model = bench.train("prnu", manifest, "prnu", Settings())
    scores = bench.score(model, manifest, "all")
    written = scores.stat().st_mtime_ns
    assert bench.score(model, manifest, "all").stat().st_mtime_ns == written
    name, *rates, milliseconds = detector_row("prnu", model, scores)
    genuine, _ = score_files.by_class(score_files.read_scores(scores))
    flagged = 100 * np.mean(np.array(genuine) >= load_trained(model).threshold)
    assert (name, [*map(float, rates)]) == ("prnu", [0, 0, 0, 0, flagged, 0])
    assert float(milliseconds) > 0


def test_the_blends_are_balanced_and_keep_people_apart(data, tmp_path, monkeypatch):
    monkeypatch.setattr(sets, "_LFW_PER_CLASS", {"train": 6, "validation": 2, "test": 2})
    rows = read_manifest(sets.lfw_blends(data, tmp_path))
    assert (len(rows), sum(row.is_attack for row in rows)) == (20, 10)
    places = {(person, row.cells["split"]) for row in rows for person in row.subjects}
    assert len(places) == len({person for person, _ in places})
