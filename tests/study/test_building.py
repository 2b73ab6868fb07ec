import re
import shutil
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bonaface.errors import TableError, UsageError
from bonaface.study import people as people_module
from bonaface.study import stimuli
from bonaface.study.building import build_study
from bonaface.study.design import draw_pairings, seen_twice
from bonaface.study.folder import read_study
from bonaface.study.matcher_scores import match_study
from bonaface.study.people import Person, Selection, read_people


def crowd(groups="AB", count=40, photos=3):
    return [
        Person(
            name := f"{group}{gender}{number}",
            group,
            gender,
            "ab"[number % 2],
            tuple(Path(f"{name}/{at}") for at in range(photos)),
        )
        for group, gender, number in product(groups, "fm", range(count))
    ]


def draw(people, pairs=None, seed=0, task="matching"):
    return draw_pairings(people, pairs, np.random.default_rng(seed), task)


@pytest.mark.parametrize(("groups", "pairs"), [("A", 64), ("AB", 64), ("ABC", 72), ("ABCDEFGHI", 72)])
def test_the_design_is_the_papers(groups, pairs):
    pairings = draw(crowd(groups, 60))
    cells = Counter((each.person.group, each.person.gender, *each.condition) for each in pairings)
    assert list(cells.values()) == [pairs // (8 * len(groups))] * 8 * len(groups)
    assert not seen_twice(pairings)
    for each in pairings:
        a, b = each.person, each.partner or each.person
        assert (a.group, a.gender, a.age_band) == (b.group, b.gender, b.age_band)
        assert (a == b) == each.condition.same_identity
        owners = [a, a, b] if each.condition.image_type == "morph" else [a, b]
        assert [photo.parent.name for photo in each.photos] == [owner.subject for owner in owners]
        assert len(set(each.photos)) == len(owners)


def test_the_draw_follows_the_seed_and_not_the_order_of_rows():
    assert draw(crowd()) == draw(crowd()[::-1]) != draw(crowd(), seed=1)


def test_a_tight_fit_is_found():
    """Only one casting works: whoever has the most photos must be kept for the trial that needs them."""
    photos, bands = (3, 2, 2, 1, 1, 1), "xyaaaa"
    people = [
        replace(person, photos=person.photos[:count], age_band=band)
        for person, count, band in zip(crowd("A"), photos, bands, strict=False)
    ]
    for seed in range(10):
        assert [each.person for each in draw(people, 4, seed)][1:] == [people[1], people[2], people[0]]


def test_partners_come_back_only_in_new_photos():
    pairings = draw(crowd(count=16, photos=4))
    photos = [photo for each in pairings for photo in each.photos]
    assert seen_twice(pairings)
    assert len(photos) == len(set(photos)) == 160


def test_a_shortage_names_each_cell_and_what_it_lacks():
    people = [
        replace(p, photos=p.photos[:2]) if re.fullmatch(r"Bf(?!7$)\d+", p.subject) else p for p in crowd()
    ]
    with pytest.raises(UsageError) as raised:
        draw(people)
    assert re.findall(r"^- .*", str(raised.value), re.MULTILINE) == [
        "- group 'B', gender 'f', morph, same identity: lacks 3 people with 3 usable photos "
        "(it has 1 among 40)."
    ]
    with pytest.raises(UsageError, match=r"group 'B', gender 'm', baseline, same identity: lacks 4 people"):
        draw([each for each in crowd() if not each.subject.startswith("Bm")])
    with pytest.raises(UsageError, match=r"different identity: lacks 4 people .* partner of their age band"):
        draw([replace(each, age_band=each.subject) for each in crowd()])
    with pytest.raises(UsageError, match="multiple of 16"):
        draw(crowd(), 60)


@pytest.mark.parametrize(("pairs", "each"), [(None, 4), (24, 2), (32, 2), (48, 4)])
def test_with_two_photos_a_person_the_cell_that_needs_three_is_left_out(pairs, each):
    cells = Counter((at.person.group, at.person.gender, at.condition) for at in draw(crowd(photos=2), pairs))
    assert list(cells.values()) == [each] * 12
    assert max(condition.photos for *_, condition in cells) == 2


def test_a_shortage_names_options_that_would_do():
    enough = crowd("AB", 8, photos=2)
    with pytest.raises(UsageError, match=r'enough for: --group "A" --group "B" --pairs 24$'):
        draw(enough + crowd("C", 1, photos=2))
    assert len(draw(enough, 24)) == 24


@pytest.mark.parametrize(("task", "cells", "each"), [("detection", 8, 8), ("training", 24, 3)])
def test_single_faces_are_balanced_and_nobody_recurs(task, cells, each):
    faces = draw(crowd(count=30, photos=1), task=task)
    counts = Counter((at.person.group, at.person.gender, at.set, at.condition) for at in faces)
    assert list(counts.values()) == [each] * cells
    assert not seen_twice(faces)
    for face in faces:
        assert len(face.photos) == (2 if face.condition.image_type == "morph" else 1)
        assert face.person.age_band == (face.partner or face.person).age_band


def test_a_build_from_two_photos_says_what_it_left_out(manifest, tmp_path):
    rows = "".join(f"{manifest.with_name(f'{at}.jpg')},{at // 2}\n" for at in range(10))
    (tmp_path / "people.csv").write_text(f"path,subject\n{rows}")
    notes = []
    study = build_study(tmp_path / "people.csv", tmp_path / "study", pairs=4, on_note=notes.append)
    assert "same-identity morphs is left out, and there are 3 pairs" in " ".join(notes)
    assert None not in match_study(study, tmp_path / "study").auc_by_image_type.values()


@pytest.fixture
def labels_in(tmp_path, monkeypatch):
    monkeypatch.setattr(people_module, "_usable_photos", lambda *_: ({}, []))

    def read(text, **selection):
        (tmp_path / "people.csv").write_text(text)
        people, notes = read_people(tmp_path / "people.csv", Selection(**selection))
        return [(each.subject, each.group, each.gender, each.age_band) for each in people], " ".join(notes)

    return read


def test_labels_are_read_as_people_write_them(labels_in):
    table = (
        "Path;Subject;Ethnicity;Sex;Age;Label\n1;a;East Asian;F;29,5;real\n2;a;;;;real\n"
        "3;b;east_asian;female;30;real\n4;c;White;M;NA;real\n5;d;;M;30;real\n6;e;White;M;30;morph\n"
    )
    people, notes = labels_in(table)
    assert people == [
        ("a", "East Asian", "female", "20-29"),
        ("b", "East Asian", "female", "30-39"),
        ("c", "White", "male", ""),
    ]
    assert "no group (1, such as 'd')" in notes
    assert "no age (1, such as 'c')" in notes
    assert labels_in(table, groups=["WHITE"], genders=["m"])[0] == people[2:]
    assert labels_in("path,subject,age\n1,a,18-25\n")[0] == [("a", "all", "all", "18-25")]
    assert "no group column" in labels_in("path,subject\n1,a\n")[1]


@pytest.mark.parametrize(
    ("table", "selection", "cause"),
    [
        ("path,group\n1,x\n", {}, "no 'subject' column"),
        ("path,subject,group\n1,a,x\n2,a,y\n", {}, "'a' has the group 'x' and also 'y'"),
        ("path,subject,age\n1,a,20\n2,b,old\n", {}, "'old' is not a number"),
        ("path,subject,group\n1,a,x\n", {"groups": ["y"]}, "labelled 'y'. There are: x"),
        ("path,subject,group\n1,a,x\n", {"group_column": "site"}, "no 'site' column"),
        ("path,subject,group\n1,a,\n", {}, "Nobody"),
    ],
)
def test_unclear_labels_are_named(labels_in, table, selection, cause):
    with pytest.raises((TableError, UsageError), match=cause):
        labels_in(table, **selection)


def test_unusable_and_doubled_photos_are_named(manifest, tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("good.jpg", "twin.jpg"):
        (tmp_path / "a" / name).write_bytes(manifest.with_name("0.jpg").read_bytes())
    Image.new("RGB", (99, 99)).save(tmp_path / "a/wall.png")
    notes = []
    with pytest.raises(UsageError, match="too few"):
        build_study(tmp_path, tmp_path / "out", on_note=notes.append)
    assert re.search(r"twin\.jpg: It is the same picture as .*good\.jpg.*wall\.png: No face", " ".join(notes))
    assert not (tmp_path / "out").exists()


def test_a_folder_holds_the_study_and_is_never_built_over(built, manifest):
    study, folder = built
    assert read_study(folder) == study
    assert [Image.open(path).size for path in (folder / "stimuli").iterdir()] == [(480, 540)] * 16
    assert all((folder / photo).is_file() for trial in study.trials for photo in trial.photos)
    with pytest.raises(UsageError, match="already holds files"):
        build_study(manifest, folder, pairs=8)


def test_a_build_that_was_cut_off_is_made_again(built, manifest, tmp_path):
    shutil.copytree(built[1], half := tmp_path / "half")
    (half / "study.json").rename(half / ".0123abcd.part")
    wording = (half / "wording.json").read_text()
    (half / "wording.json").write_text(wording.replace("Thank you", "Thanks"))
    with pytest.raises(UsageError, match="already holds files"):
        build_study(manifest, half, pairs=8)
    (half / "wording.json").write_text(wording)
    shutil.copy(half / "stimuli/t001-left.jpg", half / "stimuli/t099-left.jpg")
    assert build_study(manifest, half, pairs=8).id == built[0].id
    assert {path.name for path in half.rglob("*")} == {path.name for path in built[1].rglob("*")}


def test_morphs_and_baselines_are_cropped_and_sharpened_alike(portraits):
    baseline, self_morph = stimuli.inner_face(portraits[:1]), stimuli.inner_face(portraits[:1] * 2)
    assert np.abs(baseline - self_morph.astype(int)).mean() < 0.2
    assert (baseline[:120] == 128).all()
    assert (baseline[200:380, 200:280] != 128).mean() > 0.9


def test_a_morph_is_halfway_whichever_face_is_first(portraits):
    one_way, other_way = stimuli.inner_face(portraits), stimuli.inner_face(portraits[::-1])
    middle = np.s_[200:380, 180:300]
    halfway = np.mean([stimuli.inner_face([each])[middle].mean() for each in portraits])
    assert [one_way[middle].mean(), other_way[middle].mean()] == pytest.approx([halfway] * 2, abs=4)
