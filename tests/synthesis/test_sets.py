import numpy as np
import pytest
from PIL import Image

from bonaface.batch import find_inputs
from bonaface.datasets import read_manifest
from bonaface.face.matcher import load_matcher
from bonaface.synthesis import Recipe, partners
from bonaface.synthesis.delivery import Delivery
from bonaface.synthesis.partners import Partners
from bonaface.synthesis.sets import Plan, synthesize

PLAN = Plan(families={"spliced": Recipe()}, delivery=Delivery(), count=1)


@pytest.fixture
def people(tmp_path, hopper, astronaut):
    (folder := tmp_path / "people").mkdir()
    Image.fromarray(hopper).save(folder / "a.jpg")
    Image.fromarray(astronaut).save(folder / "b.jpg")
    return folder


def test_a_set_from_a_score_file_finds_its_files_and_repeats_no_verdict(people, tmp_path):
    (scores := tmp_path / "scores.csv").write_text(
        "path,live,is_attack,gender,score,outcome,morph_decision,relative_to\n"
        "a.jpg,a.jpg,0,f,0.1,pass,bona_fide,people\nb.jpg,b.jpg,0,f,0.2,pass,bona_fide,people\n"
    )
    entries = read_manifest(manifest := synthesize(scores, tmp_path / "set", PLAN).manifest)
    assert [(each.path.is_file(), each.live.is_file(), each.cells["gender"]) for each in entries] == [
        (True, True, "f")
    ] * 3
    assert not {"is_attack", "score", "outcome", "morph_decision", "relative_to"} & {*entries[-1].cells}
    assert len(list(find_inputs([manifest]))) == 3


def test_a_photo_that_vanishes_costs_only_its_morphs(people, tmp_path):
    def progress(items, stage):
        if stage == "Morphs":
            (people / "b.jpg").unlink()
        return items

    made = synthesize(people, tmp_path / "set", PLAN, progress)
    assert (made.real, made.morphs, len(read_manifest(made.manifest))) == (2, 0, 2)
    assert ["b.jpg" in cause for cause in made.left_out] == [True]


@pytest.fixture
def features():
    random = np.random.default_rng(0)
    faces = random.normal(size=(300, 16))
    return np.hstack([faces / np.linalg.norm(faces, axis=1)[:, None], random.normal(0, 0.2, (300, 3))])


def test_look_alikes_are_the_nearest_strangers_of_the_group_in_order(features):
    groups = np.arange(300) % 2
    pairs = Partners([str(number) for number in range(300)], groups, features).pairs(
        600, np.random.default_rng(0)
    )
    for first in range(300):
        distances = np.linalg.norm(features - features[first], axis=1)
        distances[groups != groups[first]] = np.inf
        distances[features[:, :-3] @ features[first, :-3] >= load_matcher().threshold] = np.inf
        assert [second for each, second in pairs if each == first] == np.argsort(distances)[:2].tolist()


@pytest.mark.parametrize("look_alikes", [True, False])
def test_in_a_large_group_each_photo_has_a_bounded_choice(features, monkeypatch, look_alikes):
    monkeypatch.setattr(partners, "MAX_CANDIDATES", 10)
    subjects = [str(number // 20) for number in range(300)]
    pairs = Partners(subjects, [0] * 300, features if look_alikes else None).pairs(
        10**6, np.random.default_rng(0)
    )
    assert len(set(pairs)) == len(pairs) < 300 * 10
    assert {first for first, _ in pairs} == set(range(300))
    assert all(subjects[first] != subjects[second] for first, second in pairs)
