import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import bonaface
from bonaface.datasets import csv_line
from bonaface.detectors.differential import load_folder
from bonaface.detectors.differential.detector import NAMES
from bonaface.errors import ModelError, TableError, UsageError
from bonaface.face import read_portrait
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.metrics import bpcer, equal_error_rate
from bonaface.metrics.odds import probability
from bonaface.metrics.pairs import Similarities
from bonaface.models.card import sha256
from bonaface.models.catalogue import SFACE
from bonaface.models.store import models_folder
from bonaface.training.differential import crowd, fitting, trials
from bonaface.training.differential.folds import read_people
from bonaface.training.differential.hub import locate_matcher
from bonaface.training.differential.refit import Job, refit


def toy_arcface(*, shape=("batch", 3, 112, 112), gain=1.0):
    """ArcFace's interface, around a network that only shrinks the face and projects it."""
    projection = gain * np.random.default_rng(0).normal(size=(3 * 14 * 14, 512)).astype(np.float32)
    nodes = [
        helper.make_node("AveragePool", ["faces"], ["small"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["small"], ["flat"]),
        helper.make_node("MatMul", ["flat", "projection"], ["embeddings"]),
    ]
    inputs = [helper.make_tensor_value_info("faces", TensorProto.FLOAT, shape)]
    outputs = [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, None)]
    graph = helper.make_graph(
        nodes, "toy", inputs, outputs, [numpy_helper.from_array(projection, "projection")]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()


def write_pairs(path, rows, header=("path", "live", "subject", "split")):
    path.write_text("".join(csv_line([str(cell) for cell in row]) for row in (header, *rows)))
    return path


def made_up_people(count, split="validation"):
    return [(f"{number}a.jpg", f"{number}b.jpg", number, split) for number in range(count)]


def made_up_trials(count, seed):
    """People as random vectors and morphs as their midpoints. The other cues hold only noise."""
    random = np.random.default_rng(seed)
    own, other, *noise = random.normal(size=(5, count, 16))
    attack = np.arange(count) % 2 == 1
    document, live = own + attack[:, None] * (other - own) / 2 + 0.25 * noise[0], own + 0.25 * noise[1]
    similarity = np.sum(document * live, 1) / np.linalg.norm(document, axis=1) / np.linalg.norm(live, axis=1)
    fold = np.arange(count) * 5 // count
    made = trials.Trials(
        similarity=similarity,
        document_descriptor=document,
        live_descriptor=live,
        demorphed_embedding=10 * noise[2],
        shape_change=random.normal(size=(count, 6)),
        texture_change=random.normal(size=(count, 6)),
        absent_embedding=other / 4,
        holder=np.where(attack, "applicant", "genuine"),
        people=np.zeros((count, 2), str),
        weight=attack / 2,
        split=np.where(fold < 2, "validation", "train"),
        fold=fold,
        document=np.zeros(count, str),
    )
    return made, 2.5 * attack + random.normal(size=count)


def test_the_fusion_beats_its_parts_and_holds_its_false_alarm_rate_on_new_people():
    (known, single), (new, new_single) = made_up_trials(1000, seed=0), made_up_trials(4000, seed=1)
    single[known.split == "train"] = np.nan  # The single-photo model has seen these people.
    heads = fitting.fit_heads(
        known, fitting.held_out_cues(known, 0, svm=True) | {"single_photo": single}, 0.05
    )
    terms = fitting.cues_of(fitting.fit_cues(known, 0, svm=True), new) | {"single_photo": new_single}
    scores = {name: probability(head.margin(terms)) for name, head in heads.items()} | {"single": new_single}
    rates = {name: equal_error_rate(each[~new.attack], each[new.attack]) for name, each in scores.items()}
    assert set(heads) == set(NAMES)
    assert min(rates, key=rates.get) == "differential"
    assert rates["differential-svm"] < 0.1
    assert "landmarks" not in heads["differential"].weights
    assert bpcer(scores["differential"][~new.attack], heads["differential"].threshold) == pytest.approx(
        0.05, abs=0.025
    )


def test_the_match_threshold_holds_for_each_large_group():
    spread = np.linspace(0, 1, 5000)
    groups = {"all": spread * 0.5, "large": spread * 0.7, "small": spread[::10] * 0.9}
    threshold = crowd.choose_threshold({name: Similarities(each, []) for name, each in groups.items()}, 0.01)
    assert np.mean(groups["large"] >= threshold) == 0.01
    with pytest.raises(TableError, match="1,000 pairs"):
        crowd.choose_threshold({"all": Similarities(spread[:999], [])}, 0.001)


def test_no_document_meets_the_photo_that_it_was_made_from(mated, tmp_path, monkeypatch):
    people = [[read_portrait(each.path), read_portrait(each.live)] for each in mated[:2]]
    owner = {photo: number for number, photos in enumerate(people) for photo in photos}
    sources, lives = [], []
    monkeypatch.setattr(trials, "morph", lambda *given, seed: sources.append(given[:2]) or given[0])
    monkeypatch.setattr(trials, "features_of", lambda pair: lives.append(pair.live.portrait) or (0,) * 6)
    made = trials.make_trials(people, load_matcher(), tmp_path, split="test", fold=0, seed=0)
    holders = np.array(lives)[made.attack].reshape(-1, 2)
    assert set(made.weight[made.attack]) == {0.3, 0.4, 0.5, 0.6, 0.7}
    assert list(made.holder[made.attack][:2]) == ["applicant", "accomplice"]
    for contributors, at_the_camera in zip(sources, holders, strict=True):
        assert not set(contributors) & set(at_the_camera)
        assert [owner[each] for each in contributors] == [owner[each] for each in at_the_camera]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (made_up_people(10), "at least 24 people"),
        (made_up_people(30), "takes 100 photos"),
        (made_up_people(60, "train"), "validation split"),
        (made_up_people(60, "holdout"), "holdout"),
        ([*made_up_people(60), ("x.jpg", "y.jpg", 3, "test")], "two splits"),
        ([*made_up_people(60), ("x.jpg", "x.jpg", 99, "test")], "paired with itself"),
    ],
)
def test_pairs_that_cannot_be_fitted_on_are_refused_with_the_cause(tmp_path, rows, cause):
    with pytest.raises(TableError, match=cause):
        read_people(write_pairs(tmp_path / "pairs.csv", rows), 0.01)


def test_a_missing_photo_is_named_before_any_work(tmp_path):
    job = Job(
        pairs=write_pairs(tmp_path / "pairs.csv", made_up_people(60)), out=tmp_path / "out", work=tmp_path
    )
    with pytest.raises(TableError, match=r"0a\.jpg"):
        list(refit(job, print))
    assert not job.out.exists()


@pytest.mark.parametrize("name", ["model.json", "weights.npz", "profile.json"])
def test_other_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UsageError, match="not from 'bonaface refit'"):
        list(refit(Job(pairs=tmp_path / "pairs.csv", out=tmp_path, work=tmp_path), print))


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (b"not a network", "not a usable ONNX"),
        (toy_arcface(gain=0), "zero"),
        (toy_arcface(shape=("batch", 3, 116, 116)), "could not be run"),
    ],
    ids=["foreign", "silent", "another size"],
)
def test_a_model_that_is_no_matcher_is_refused(portraits, network, cause):
    with pytest.raises(ModelError, match=cause):
        Matcher(network).embed(portraits[0])


def test_a_hub_id_needs_a_file_name_only_if_there_are_several(tmp_path, monkeypatch):
    import huggingface_hub as hub

    listings = {"lab/one": ["README.md", "a.onnx"], "lab/two": ["a.onnx", "b.onnx"]}
    for name in ("a.onnx", "b.onnx"):
        (tmp_path / name).write_text(name)
    monkeypatch.setattr(hub, "list_repo_files", listings.__getitem__)
    monkeypatch.setattr(hub, "hf_hub_download", lambda _, name: tmp_path / name)
    assert locate_matcher("lab/one") == tmp_path / "a.onnx"
    assert locate_matcher("lab/two:b.onnx") == tmp_path / "b.onnx"
    with pytest.raises(UsageError, match=r"a\.onnx, b\.onnx"):
        locate_matcher("lab/two")
    with pytest.raises(ModelError, match="give the file"):
        locate_matcher("lab/none")
    with pytest.raises(UsageError, match="neither a file"):
        locate_matcher("models/mistyped.onnx")


def test_another_matcher_is_fitted_measured_and_used(mated, tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "_GENUINE_PER_PHOTO", 1)
    monkeypatch.setattr(trials, "_MORPHS_PER_PHOTO", 1)
    monkeypatch.setattr(trials, "_RECIPES", trials._RECIPES[:1])
    monkeypatch.setattr(trials, "_DELIVERIES", trials._DELIVERIES[:1])
    splits = ["train"] * 18 + ["validation"] * 6 + ["test"] * 2
    rows = [(each.path, each.live, each.subject, split) for each, split in zip(mated, splits, strict=False)]
    network = models_folder() / SFACE.file
    job = Job(
        pairs=write_pairs(tmp_path / "pairs.csv", rows),
        out=tmp_path / "site",
        work=tmp_path / "work",
        matcher=str(network),
        false_match_rate=0.05,
        false_alarm_rate=0.05,
        svm=True,
    )
    assert "`differential-svm`" in "\n".join(refit(job, print))
    assert {each.suffix for each in job.out.iterdir()} == {".json", ".npz", ".onnx"}

    pair, profile = (mated[30].path, mated[30].live), job.out / "profile.json"
    result, shipped = bonaface.check(*pair, profile=profile), bonaface.check(*pair)
    assert result.match == bonaface.compare(*pair, profile=profile).match
    assert result.match.model == f"matcher@{sha256(network.read_bytes())[:12]}"
    assert result.match.threshold != shipped.match.threshold
    assert result.differential.model != shipped.differential.model

    assert 0 < load_folder(job.out, "differential-svm").score(*map(read_portrait, pair)) < 1

    (job.out / "matcher.onnx").write_bytes(toy_arcface())
    moved = job.out.rename(tmp_path / "moved")
    with pytest.raises(ModelError, match="refit"):
        bonaface.compare(*pair, profile=moved / "profile.json")


def test_a_network_that_cannot_tell_the_people_apart_is_not_fitted(mated, tmp_path):
    rows = [(each.path, each.live, each.subject, "validation") for each in mated[:24]]
    (tmp_path / "toy.onnx").write_bytes(toy_arcface())
    pairs = write_pairs(tmp_path / "pairs.csv", rows)
    job = Job(
        pairs=pairs,
        out=tmp_path / "out",
        work=tmp_path,
        matcher=str(tmp_path / "toy.onnx"),
        false_alarm_rate=0.05,
    )
    with pytest.raises(ModelError, match="cannot tell these people apart"):
        list(refit(job, print))
