import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

import bonaface
from bonaface.datasets import read_manifest
from bonaface.errors import InputError, TableError, UsageError
from bonaface.evaluation import evaluate, score
from bonaface.evaluation.custom_detectors import load_own_detector

RED_SHARE = """
import pathlib, time
def detect(pixels):
    with open({calls!r}, "a") as calls:
        calls.write(".")
    while pixels[0, 0, 0] == 204 and pathlib.Path({pause!r}).exists():
        time.sleep(0.05)
    return pixels[0, 0, 0] / 255
"""


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scores_of(path):
    return [float(row["score"]) for row in rows_of(path)]


@pytest.fixture
def swatches(tmp_path):
    """A manifest of four plain pictures, whose shares of red are 0.2, 0.4, 0.8 and 1."""
    lines = ["Path;Label;Site"]
    (tmp_path / "in").mkdir()
    for red, label in ((51, "Genuine"), (102, "real"), (204, "Morph"), (255, "spoof")):
        Image.new("RGB", (64, 64), (red, 0, 0)).save(tmp_path / "in" / f"{red}.png")
        lines.append(f"in\\{red}.png;{label};=A1")
    (tmp_path / "set.csv").write_text("\r\n".join(lines))
    return tmp_path / "set.csv"


@pytest.fixture
def script(tmp_path):
    paths = {name: str(tmp_path / name) for name in ("calls", "pause")}
    (tmp_path / "red_share.py").write_text(RED_SHARE.format(**paths))
    return f"{tmp_path / 'red_share.py'}:detect"


@pytest.fixture
def network(tmp_path):
    """Write a network that gives the mean of each channel, with a description."""

    def write(**description):
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
            for name, shape in (("pixels", [1, 3, 8, 8]), ("means", [1, 3, 1, 1]))
        ]
        graph = helper.make_graph(
            [helper.make_node("GlobalAveragePool", ["pixels"], ["means"])], "means", *ends
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        (tmp_path / "own.onnx").write_bytes(model.SerializeToString())
        plain = {"width": 8, "height": 8, "face_crop": None, "activation": "none", "higher_is": "attack"}
        (tmp_path / "own.json").write_text(json.dumps(plain | description))
        return tmp_path / "own.onnx"

    return write


def test_our_detector_gives_the_answers_of_check_and_keeps_every_row(hopper, astronaut, tmp_path, cli):
    photos = {"bona_fide/a.png": hopper, "bona_fide/blank.png": hopper * 0, "opencv/b.png": astronaut}
    for name, pixels in photos.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "set" / name)
    (tmp_path / "set" / "opencv" / "empty.jpg").touch()
    run = cli(
        "score", tmp_path / "set", "--detector", "morph", "--out", out := tmp_path / "s.csv", "--workers", 1
    )
    assert (run.returncode, run.stdout) == (0, "")
    assert "2 have no score" in run.stderr
    for row, entry in zip(rows_of(out), read_manifest(out), strict=True):
        checked = bonaface.check(entry.path)
        assert row["outcome"] == checked.outcome
        if row["score"]:
            assert (float(row["score"]), row["decision"]) == (checked.morph.score, checked.morph.decision)
        else:
            assert row["error"] == " ".join(checked.reasons)
    result, finding = evaluate(out, by=["label"]), bonaface.check(hopper).morph
    assert (result.threshold, result.model) == (finding.threshold, finding.model)
    assert result.non_response == {"bona_fide": 0.5, "attack": 0.5}
    assert result.counts_by_species["opencv"].outcomes["error"] == 0.5
    assert result.groups["label"].rates["bona_fide"].outcomes["retake"] >= 0.5


def test_pairs_and_captures_get_the_scores_of_their_checks(data, tmp_path):
    document, live = (data / "london" / "bona_fide" / f"025_{pose}.jpg" for pose in ("neutral", "smiling"))
    (manifest := tmp_path / "set.csv").write_text(f"path,live\n{document},{live}\n{live},\n")
    checked = bonaface.check(document, live)
    score(manifest, "differential", tmp_path / "pairs.csv", workers=1)
    pair, alone = rows_of(tmp_path / "pairs.csv")
    assert (float(pair["score"]), pair["decision"]) == (
        checked.differential.score,
        checked.differential.decision,
    )
    assert (float(pair["similarity"]), pair["same_person"]) == (checked.match.similarity, "True")
    assert (alone["score"], alone["error"]) == ("", "The row names no live capture.")
    score(manifest, "liveness", tmp_path / "captures.csv", workers=1)
    assert scores_of(tmp_path / "captures.csv") == [checked.liveness.score] * 2


def test_the_matcher_scores_impostors_higher_and_agrees_with_compare(hopper, astronaut, tmp_path):
    for name, pixels in {"a.png": hopper, "again.png": hopper[20:, ::-1], "b.png": astronaut}.items():
        Image.fromarray(pixels).save(tmp_path / name)
    lines = ["path,live,label", "a.png,again.png,genuine", "a.png,b.png,impostor", "a.png,lost.png,genuine"]
    (tmp_path / "pairs.csv").write_text("\n".join(lines))
    score(tmp_path / "pairs.csv", "matcher", out := tmp_path / "scores.csv", workers=1)
    same, other, lost = rows_of(out)
    match = bonaface.compare(hopper, astronaut).match
    assert (float(other["similarity"]), float(other["score"])) == (
        match.similarity,
        (1 - match.similarity) / 2,
    )
    assert [row["outcome"] for row in (same, other, lost)] == ["pass", "review", "error"]
    result = evaluate(out)
    assert (result.bpcer, result.apcer, result.terms["apcer"], result.model) == (0, 0, "FMR", match.model)


def test_liveness_never_drops_a_capture_in_a_column_of_another_name(tmp_path):
    (tmp_path / "pairs.csv").write_text("photo,kiosk\na.jpg,b.jpg\n")
    with pytest.raises(TableError, match="'kiosk' names photos"):
        score(tmp_path / "pairs.csv", "liveness", tmp_path / "scores.csv")


def test_a_function_scores_a_manifest_into_a_clean_file_elsewhere(swatches, tmp_path):
    def detect(pixels):
        return {51: None, 102: 0.4, 204: 0.8}[pixels[0, 0, 0]]

    summary = score(swatches, detect, out := tmp_path / "results" / "scores.csv")
    assert (summary.rows, summary.failed) == (4, 2)
    assert [
        (row["path"], row["label"], row["site"], row["score"], row["error"][:29]) for row in rows_of(out)
    ] == [
        ("in/51.png", "bona_fide", "'=A1", "", "The detector gave no score."),
        ("in/102.png", "bona_fide", "'=A1", "0.4", ""),
        ("in/204.png", "attack", "'=A1", "0.8", ""),
        ("in/255.png", "attack", "'=A1", "", "The detector failed (KeyError"),
    ]
    assert all(entry.path.is_file() for entry in read_manifest(out))


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ({"mean": [0.2, 0, 0], "std": [2, 1, 1]}, [0, 0.1, 0.3, 0.4]),
        (
            {"channels": "bgr", "index": 2, "activation": "softmax", "higher_is": "bona-fide"},
            2 / (2 + np.exp([0.2, 0.4, 0.8, 1])),
        ),
    ],
)
def test_an_onnx_file_is_fed_as_described(swatches, network, description, expected, tmp_path):
    score(swatches, network(**description), tmp_path / "scores.csv", workers=1)
    assert scores_of(tmp_path / "scores.csv") == pytest.approx(expected, abs=1e-6)


def test_an_onnx_file_can_be_fed_the_face_alone(network, astronaut, portraits):
    detector = load_own_detector(str(network(face_crop=0.5)), "run")
    left, top, right, bottom = portraits[1].box.ravel().astype(int)
    inset = (right - left) // 4
    middle = astronaut[top + inset : bottom - inset, left + inset : right - inset, 0]
    assert detector.function(astronaut) == pytest.approx(middle.mean() / 255, abs=0.03)
    with pytest.raises(InputError, match="No face"):
        detector.function(astronaut * 0)


def test_a_killed_run_goes_on_where_it_stopped(swatches, script, tmp_path, cli):
    words = ["score", swatches, "--detector", script, "--out", out := tmp_path / "s.csv", "--workers", "1"]
    (tmp_path / "pause").touch()
    with subprocess.Popen([sys.executable, "-m", "bonaface", *words]) as run:
        calls = tmp_path / "calls"
        while run.poll() is None and not (calls.exists() and calls.read_text() == "..." and rows_of(out)[1:]):
            time.sleep(0.05)
        run.kill()
    (tmp_path / "pause").unlink()
    assert cli(*words).returncode == 0
    assert scores_of(out) == [0.2, 0.4, 0.8, 1]
    assert calls.read_text() == "....."
    with pytest.raises(UsageError, match="never replaces a finished one"):
        score(swatches, script, out)


def test_a_cluster_gives_the_same_rows(swatches, network, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        score(swatches, network(), tmp_path / "scores.csv", cluster=cluster.scheduler_address)
    assert scores_of(tmp_path / "scores.csv") == pytest.approx([0.2, 0.4, 0.8, 1])


def test_other_results_and_the_manifest_are_never_overwritten(swatches, network, tmp_path):
    score(swatches, np.mean, out := tmp_path / "scores.csv")
    before = out.read_bytes(), swatches.read_bytes()
    (other := tmp_path / "other.csv").write_text("path\nin/51.png\n")
    for source, detector, target in (
        (swatches, network(), out),
        (other, np.mean, out),
        (swatches, np.mean, swatches),
    ):
        with pytest.raises(UsageError, match="Choose another name"):
            score(source, detector, target)
    assert (out.read_bytes(), swatches.read_bytes()) == before


@pytest.mark.parametrize(
    ("detector", "cause"),
    [
        ("morf", "is not a detector"),
        ("lost.onnx", "There is no file"),
        ("lost.py:detect", "cannot be loaded"),
        ("math:pi", "is not a function"),
        (lambda document, live: 0, "no 'live' column"),
    ],
)
def test_a_detector_that_cannot_run_is_refused_before_any_work(swatches, detector, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        score(swatches, detector, tmp_path / "scores.csv")
    assert not (tmp_path / "scores.csv").exists()
