from itertools import product

import pytest

from bonaface.errors import UsageError
from bonaface.training.baselines import Settings, train
from bonaface.training.baselines.presets import preset_plans
from bonaface.training.baselines.protocols import people_in


def plans_of(root, preset, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    plans = {folder.as_posix(): plan for folder, plan in preset_plans(root, Settings(preset=preset)).items()}
    for plan in plans.values():
        assert people_in(plan.known).isdisjoint(people_in(plan.test))
    return plans


def species(rows):
    return {row.species for row in rows}


def oulu():
    files, users = {}, {"Train": 1, "Dev": 21, "Test": 36}
    for protocol, fold in [(1, ""), *product([4], (f"_{phone}" for phone in range(1, 7)))]:
        for split, user in users.items():
            phone = fold[1:] if fold and split == "Test" else 1
            names = (f"-1,{phone}_1_{user:02}_{kind}" for kind in range(1, 6))
            files[f"Protocols/Protocol_{protocol}/{split}{fold}.txt"] = "\n".join(names)
    return files


def pooled():
    files = {"msu/train_sub_list.txt": "01\n02\n", "msu/test_sub_list.txt": "03\n"}
    for number, split in ((1, "train"), (2, "train"), (3, "test")):
        who = f"client00{number}"
        names = [f"casia/{split}_release/{number}/{kind}.avi" for kind in (1, 3, 5, 7)]
        names += [
            f"replay/{split}/real/{who}_session01.mov",
            f"msu/scene01/real/real_{who}_laptop_SD_scene01.mov",
        ]
        names += [
            f"replay/{split}/attack/hand/attack_{made}_{who}_session01_highdef_{shown}_adverse.mov"
            for made, shown in (("print", "photo"), ("mobile", "photo"), ("highdef", "video"))
        ]
        names += [
            f"msu/scene01/attack/attack_{who}_laptop_SD_{kind}_scene01.mov"
            for kind in ("ipad_video", "iphone_video", "printed_photo")
        ]
        files |= dict.fromkeys(names, "")
    return files


def test_oulu_learns_from_one_species_and_tests_on_the_other(tmp_path):
    plans = plans_of(tmp_path, "oulu-1", oulu())
    found = {name: (species(plan.known), species(plan.test)) for name, plan in plans.items()}
    assert found == {
        "without-print": ({"", "replay"}, {"", "print"}),
        "without-replay": ({"", "print"}, {"", "replay"}),
    }
    assert {row.subject for row in plans["without-print"].folds[0].validation} == {"21"}
    folds = plans_of(tmp_path, "oulu-4", {})
    assert len(folds) == 12
    assert {row.cells["camera"] for row in folds["fold-5/without-print"].test} == {"5"}


def test_within_the_pool_each_set_leaves_out_each_of_its_species(tmp_path):
    plans = plans_of(tmp_path, "pooled-intra", pooled())
    plan = plans["replay-attack/without-digital_photo"]
    assert (len(plans), species(plan.known), species(plan.test)) == (
        9,
        {"", "print", "video"},
        {"", "digital_photo"},
    )


def test_across_the_pool_neither_the_set_nor_the_medium_is_learnt_from(tmp_path):
    plan = plans_of(tmp_path, "pooled-inter", pooled())["casia-fasd/without-cut"]
    assert species(plan.known) == {"", "digital_photo", "video", "ipad_video", "iphone_video"}
    assert {row.subject.split()[0] for row in plan.known} == {"Replay-Attack", "MSU-MFSD"}
    assert {(row.subject, row.species) for row in plan.test} == {
        ("CASIA-FASD test_3", kind) for kind in ("", "cut")
    }


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (Settings(preset="pooled-inter"), "lacks CASIA-FASD and Replay-Attack and MSU-MFSD"),
        (Settings(preset="oulu-2"), "OULU-NPU"),
        (Settings(preset="oulu-2", protocol="within"), "leave those options out"),
    ],
)
def test_a_preset_without_its_data_is_refused(settings, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        train("one-class-svm", tmp_path, tmp_path / "out", settings)
