import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest

import bonaface
from bonaface.detectors.baselines import METHODS, TrainedCard, load_trained
from bonaface.errors import BonafaceError, ModelError, UsageError
from bonaface.face import read_portrait
from bonaface.metrics import auc, bpcer
from bonaface.models.card import sha256
from bonaface.training.baselines import NetworkSettings, Settings, feature_store, score_files, train
from bonaface.training.baselines.fitting import measure_of

CLASSICAL = [name for name, method in METHODS.items() if not method.needs_torch]


@pytest.fixture(scope="module")
def measured(manifest, cache):
    from bonaface.datasets import read_manifest

    feature_store.FeatureStore(cache, workers=1).fill(
        list(dict.fromkeys(map(measure_of, CLASSICAL))), read_manifest(manifest)
    )
    return cache


@pytest.fixture
def model(manifest, measured, tmp_path):
    return train("prnu", manifest, tmp_path / "model", Settings(cache=measured))[0]


def rewritten(manifest, name, change):
    """A manifest beside the first, with its lines changed."""
    manifest.with_name(name).write_text("\n".join(change(manifest.read_text().splitlines())))
    return manifest.with_name(name)


def without_live(manifest):
    return rewritten(
        manifest, "single.csv", lambda lines: [re.sub(r",live[^,]*", "", line) for line in lines]
    )


@pytest.mark.parametrize("method", CLASSICAL)
def test_each_method_learns_and_its_folder_gives_the_tested_scores(method, manifest, measured, tmp_path):
    source = manifest if METHODS[method].task == "differential" else without_live(manifest)
    train(method, source, tmp_path, Settings(protocol="within", cache=measured))
    tested = score_files.read_scores(tmp_path / score_files.TEST_FILE)
    assert auc(*score_files.by_class(tested)) == 1
    detector, first = load_trained(tmp_path), tested[0]
    assert detector.task == METHODS[method].task
    assert detector.score(
        read_portrait(first.row.path), first.row.live and read_portrait(first.row.live)
    ) == pytest.approx(first.score)
    genuine, _ = score_files.by_class(score_files.read_scores(tmp_path / score_files.VALIDATION_FILE))
    assert (len(genuine), bpcer(genuine, detector.threshold)) == (8, 0)


def test_the_command_trains_without_torch_and_reports_what_it_left_out(manifest, tmp_path):
    faulty = rewritten(manifest, "faulty.csv", lambda lines: [*lines[:9], "gone\x1b[2J.jpg,,attack,mild,p0"])
    # SciPy looks into `sys.modules` for PyTorch as it loads, so it must come first.
    script = "import sys, sklearn.svm, bonaface.cli; sys.modules['torch'] = None; bonaface.cli.main()"

    def run(*words):
        return subprocess.run(
            [sys.executable, "-c", script, *map(str, words)], capture_output=True, text=True
        )

    done = run("train", "lbp-svm", faulty, "--out", tmp_path, "--workers", 1, "--false-alarm-rate", "1%")
    assert done.returncode == 0, done.stderr
    assert "Left out 1 of 9" in done.stderr
    assert "gone\\x1b[2J.jpg" in done.stderr
    assert {each.name for each in tmp_path.iterdir()} == {
        "model.json",
        "weights.npz",
        score_files.VALIDATION_FILE,
    }
    found = bonaface.check(manifest.with_name("attack9.jpg"), detector=tmp_path).morph
    assert found.model.startswith("lbp-svm@")
    assert found.score > found.threshold
    refused = run("train", "finetune", manifest, "--out", tmp_path)
    assert refused.returncode == 2
    assert all(words in refused.stderr for words in ("'train' extra", "pip install", '"torch>='))


def test_two_rows_without_subjects_are_enough(manifest, measured, tmp_path):
    tiny = rewritten(manifest, "tiny.csv", lambda _: ["path,label", "real0.jpg,live", "attack0.jpg,spoof"])
    train("lbp-svm", tiny, tmp_path, Settings(task="liveness", cache=measured))
    card = load_trained(tmp_path).card
    assert (card.task, card.threshold) == ("liveness", 0.5)
    assert "unknown" in card.chosen_on


def test_only_a_one_class_method_learns_without_attacks(manifest, measured, tmp_path):
    genuine = rewritten(
        without_live(manifest), "genuine.csv", lambda lines: [line for line in lines if "attack" not in line]
    )
    with pytest.raises(UsageError, match="10 usable bona fide rows and 0 attacks"):
        train("colour-lbp-svm", genuine, tmp_path, Settings(cache=measured))
    train("one-class-svm", genuine, tmp_path, Settings(cache=measured))
    detector = load_trained(tmp_path)
    assert detector.score(read_portrait(manifest.with_name("attack0.jpg"))) > detector.threshold


@pytest.mark.usefixtures("in_process")
def test_an_interrupted_run_goes_on_and_ends_the_same(manifest, model, tmp_path, monkeypatch):
    seen = []

    def face_in(path, original=feature_store.face_in):
        seen.append(path)
        if len(seen) == 12:
            raise KeyboardInterrupt
        return original(path)

    monkeypatch.setattr(feature_store, "face_in", face_in)
    with pytest.raises(KeyboardInterrupt):
        train("prnu", manifest, tmp_path / "cut")
    for _ in range(2):
        train("prnu", manifest, tmp_path / "cut")
        assert len(seen) == 21
    assert load_trained(tmp_path / "cut").card == load_trained(model).card


def test_changed_labels_train_the_folder_anew(manifest, measured, model):
    before = load_trained(model).identity
    train("prnu", rewritten(manifest, "fewer.csv", lambda lines: lines[:-2]), model, Settings(cache=measured))
    assert load_trained(model).identity != before


@pytest.mark.usefixtures("in_process")
def test_a_photo_swapped_at_equal_size_and_time_is_measured_again(manifest, tmp_path):
    def put(name, source):
        (tmp_path / name).write_bytes(manifest.with_name(source).read_bytes().ljust(200_000, b"\0"))
        os.utime(tmp_path / name, (0, 0))

    (tiny := tmp_path / "tiny.csv").write_text("path,label\na.jpg,bona_fide\nb.jpg,attack\n")
    put("a.jpg", "real0.jpg")
    identities = set()
    for attack in ("attack0.jpg", "attack1.jpg"):
        put("b.jpg", attack)
        train("prnu", tiny, tmp_path / "model", Settings(cache=tmp_path / "cache"))
        identities.add(load_trained(tmp_path / "model").identity)
    assert len(identities) == 2


def test_a_liveness_method_learns_from_the_live_captures_of_pairs(manifest, measured, tmp_path):
    rows = (f"real0.jpg,{kind}{n}.jpg,{kind},p{n}" for n in range(10) for kind in ("real", "attack"))
    pairs = rewritten(manifest, "pairs.csv", lambda _: ["path,live,label,subject", *rows])
    train("colour-lbp-svm", pairs, tmp_path, Settings(protocol="within", cache=measured))
    tested = score_files.read_scores(tmp_path / score_files.TEST_FILE)
    assert auc(*score_files.by_class(tested)) == 1
    assert all(each.row.path.name.startswith("attack") == each.row.is_attack for each in tested)


def test_added_rows_are_learnt_from_wherever_their_manifest_lies(manifest, measured, tmp_path):
    def mild_with_splits(lines):
        rows = [line for line in lines[1:] if "strong" not in line]
        return [f"{lines[0]},split", *(row + (",dev" if row.endswith("p8") else ",train") for row in rows)]

    flagged = tmp_path / "flagged.csv"
    flagged.write_text(f"path,label\n{os.path.relpath(manifest.with_name('attack1.jpg'), tmp_path)},screen\n")
    known = rewritten(manifest, "known.csv", mild_with_splits)
    card = load_trained(train("prnu", known, tmp_path, Settings(add=(flagged,), cache=measured))[0]).card
    assert card.trained_on == "known.csv and flagged.csv: 9 bona fide, 4 attack mild, 1 attack screen"


@pytest.mark.usefixtures("in_process")
def test_a_folder_of_classes_serves_as_a_manifest(manifest, tmp_path):
    for folder, name in (("bona_fide", "real0.jpg"), ("print", "attack0.jpg")):
        (tmp_path / "set" / folder).mkdir(parents=True)
        shutil.copy(manifest.with_name(name), tmp_path / "set" / folder)
    train("prnu", tmp_path / "set", tmp_path / "model")
    assert load_trained(tmp_path / "model").card.trained_on == "set: 1 bona fide, 1 attack print"
    with pytest.raises(UsageError, match=r"attack0\.jpg has no class"):
        train("prnu", tmp_path / "set" / "print", tmp_path / "model")


def test_a_score_file_as_manifest_gives_score_files_that_find_their_photos(manifest, measured, tmp_path):
    back = os.path.relpath(manifest.parent, tmp_path)
    header, *lines = manifest.read_text().splitlines()
    scores = tmp_path / "scores.csv"
    scores.write_text("\n".join([f"{header},threshold,relative_to", *(f"{x},0.9,{back}" for x in lines)]))
    train("prnu", scores, tmp_path / "model", Settings(cache=measured))
    written = score_files.read_scores(tmp_path / "model" / score_files.VALIDATION_FILE)
    assert len(written) == 20
    assert all(each.row.path.is_file() and "threshold" not in each.row.cells for each in written)


@pytest.mark.parametrize("name", ["model.json", "network.onnx", "test-scores.csv"])
def test_someone_elses_file_is_never_replaced(name, manifest, measured, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UsageError, match="Choose another --out"):
        train("prnu", manifest, tmp_path, Settings(cache=measured))
    assert (tmp_path / name).read_text() == "{}"


def test_each_species_is_left_out_in_turn(manifest, measured, tmp_path):
    folders = train("prnu", manifest, tmp_path, Settings(protocol="leave-one-species-out", cache=measured))
    assert folders == [tmp_path, tmp_path / "without-mild", tmp_path / "without-strong"]
    assert "mild" not in load_trained(folders[1]).card.trained_on
    assert "mild" in load_trained(folders[2]).card.trained_on


def test_an_ensemble_scores_as_tested_and_notices_a_replaced_member(manifest, measured, model, tmp_path):
    out = tmp_path / "ensemble"
    train(
        "ensemble", manifest, out, Settings(protocol="within", members=("prnu", "wlmp-svm"), cache=measured)
    )
    tested = score_files.read_scores(out / score_files.TEST_FILE)
    assert auc(*score_files.by_class(tested)) == 1
    assert load_trained(out).score(read_portrait(tested[0].row.path)) == pytest.approx(tested[0].score)
    shutil.copytree(model, out / "prnu", dirs_exist_ok=True)
    with pytest.raises(ModelError, match="replaced"):
        load_trained(out)


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("lpb-svm", Settings(), "Choose from: lbp-svm"),
        ("lbp-svm", Settings(members=("prnu",)), "--member"),
        ("lbp-svm", Settings(network=NetworkSettings(epochs=3)), "finetune"),
        ("procrc", Settings(network=NetworkSettings(backbones=("resnet18",))), "twice"),
        ("lbp-svm", Settings(protocol="across"), "--test"),
        ("lbp-svm", Settings(false_alarm_rate=1), "fraction"),
        ("ensemble", Settings(members=("prnu", "autoencoder")), "--task"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(method, settings, cause, manifest, tmp_path):
    with pytest.raises(UsageError, match=cause):
        train(method, manifest, tmp_path, settings)


def saved(**arrays):
    stream = BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps({"weights": 1}),
        saved(weights=np.array([{}], object), offset=0),
        saved(weights=np.ones(3), offset=0),
        saved(weights=np.full(32, np.nan), offset=0),
        saved(),
    ],
    ids=["pickle", "object array", "wrong size", "not a number", "empty"],
)
def test_weights_that_are_not_this_methods_arrays_are_refused(content, model, manifest):
    (model / "weights.npz").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        load_trained(model)
    card = TrainedCard.read(model / "model.json")
    card.model_copy(update={"files": {"weights.npz": sha256(content)}}).write(model / "model.json")
    with pytest.raises(ModelError, match="weights"):
        load_trained(model).score(read_portrait(manifest.with_name("real0.jpg")))


@pytest.mark.parametrize(
    ("change", "cause"), [({"format_version": 2}, "version"), ({"method": "os.system"}, "lacks")]
)
def test_a_description_from_another_release_is_refused(change, cause, model):
    card = model / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(BonafaceError, match=cause):
        load_trained(model)
