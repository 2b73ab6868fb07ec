import csv
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from PIL import Image

import bonaface
from benchmarks.samples import FORMATS
from bonaface.cli.display import show_results
from bonaface.errors import UsageError


@pytest.fixture(scope="module")
def folder(tmp_path_factory, hopper):
    """One picture in every format, under names that give nothing away, among files that cannot be used."""
    folder, picture = tmp_path_factory.mktemp("photos"), Image.fromarray(hopper).crop((100, 40, 430, 400))
    for number, encode in enumerate(FORMATS.values()):
        (folder / f"Фото {number:02}.{'PNG' if number % 2 else 'dat'}").write_bytes(encode(picture))
    (folder / "=cut.jpg").write_bytes(FORMATS["jpg"](picture)[:9000])
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("Monday's applications")
    Image.new("RGB", (90, 120), "grey").save(folder / "wall.png")
    return folder


@pytest.fixture(scope="module")
def run(cli, folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    words = ["--json", "--workers", 1, "--out", out / "new/results.csv", "--report", out / "report.html"]
    done = cli("check", folder, "missing.jpg", *words)
    return done, [json.loads(line) for line in done.stdout.splitlines()], out


def test_each_file_gets_its_row_and_the_batch_goes_on(run):
    done, results, _ = run
    cut, empty, wall, *photos, missing = results
    assert done.returncode == 2
    for result, cause in ((cut, "cut off"), (empty, "empty"), (missing, "not found")):
        assert result["outcome"] == "error"
        assert cause in result["reasons"][0]
    assert wall["outcome"] == "retake"
    assert len(photos) == len(FORMATS)
    assert "notes.txt" in done.stderr


def test_the_same_picture_has_the_same_outcome_in_every_format(run):
    photos = dict(zip(FORMATS, run[1][3:], strict=False))
    assert {photo["outcome"] for photo in photos.values()} == {"pass"}
    assert (
        len(
            {photos[kind]["morph"]["score"] for kind in ("png", "alpha.png", "tif", "bmp", "jp2", "2019.dg2")}
        )
        == 1
    )


def test_the_csv_file_the_report_and_python_agree_with_the_json(run):
    _, results, out = run
    with (out / "new/results.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["path"], row["outcome"]) for row in rows] == [(r["path"], r["outcome"]) for r in results]
    assert float(rows[3]["morph_score"]) == results[3]["morph"]["score"]
    assert (out / "report.html").read_text(encoding="utf-8").count('alt="Heat map"') == len(FORMATS)
    assert bonaface.check(results[3]["path"]).to_dict() == results[3]


def test_check_many_reads_a_manifest(run, tmp_path):
    results = run[1][:4]
    (tmp_path / "list.csv").write_text("\n".join(["path", *(r["path"] for r in results)]), encoding="utf-8")
    assert [result.to_dict() for result in bonaface.check_many(tmp_path / "list.csv", workers=1)] == results


@pytest.mark.parametrize("inputs", [b"\xff\xd8", [b"\xff\xd8"], Image.new("RGB", (9, 9)), None])
def test_check_many_says_that_it_takes_paths(inputs):
    with pytest.raises(UsageError, match="takes paths"):
        list(bonaface.check_many(inputs))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "results.xlsx"], "must end in .csv"),
        (["--report", "mine.html"], "not a bonaface report"),
        (["--report", "mine.html/report.html"], "Not a directory"),
        (["--out", "a.csv", "--profile", "enrollment"], "enrolment"),
    ],
)
def test_wrong_usage_is_named_before_any_work(cli, tmp_path, words, cause):
    (tmp_path / "mine.html").write_text("mine")
    done = cli("check", "photo.jpg", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.html", "mine")]


@pytest.mark.parametrize(
    ("outcomes", "status"), [("pass pass", 0), ("pass retake", 1), ("review", 1), ("error review", 2)]
)
def test_exit_status(outcomes, status):
    assert (
        show_results([{"outcome": each, "reasons": []} for each in outcomes.split()], as_json=True) == status
    )


def test_a_name_cannot_forge_a_row_or_steer_the_terminal(capsys):
    finding = {"score": 0.97, "threshold": 0.5}
    record = {"path": "a\npass\x1b[2J\udce9", "outcome": "review", "reasons": ["Why."], "morph": finding}
    show_results([record], as_json=False)
    assert capsys.readouterr().out.splitlines() == [
        "outcome  morph  file",
        r"review   0.970  a\npass\x1b[2J\udce9",
        "         Why.",
        "Thresholds: morph 0.500.",
    ]


def test_a_terminal_gets_a_progress_bar_that_stays_out_of_the_json(tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "bonaface", "check", "--json", "--workers", "1", tmp_path, tmp_path]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the terminal has closed.
            while part := os.read(screen, 4096):
                shown += part
        os.close(screen)
        assert [json.loads(line)["outcome"] for line in process.stdout] == ["error", "error"]
    assert b"2/2" in shown


def test_help_loads_nothing_heavy(cli):
    done = cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "rich", "PIL", "jinja2"}
