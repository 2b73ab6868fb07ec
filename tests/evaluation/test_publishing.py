import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from typer.testing import CliRunner

from bonaface.cli import app
from bonaface.datasets import write_table
from bonaface.errors import TableError, UsageError
from bonaface.evaluation import data_sets, evaluate, paired_test
from bonaface.reports.export import export, latex
from bonaface.reports.plots import labels
from bonaface.reports.sheets import Sheet


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def detectors(tmp_path):
    """Score 40 people's 6 photos twice. Both find the same photos hard, and each its own people."""

    def write(gain, seed=0, own=0.2):
        random = np.random.default_rng(seed)
        person, attack = np.arange(240) // 6, np.arange(240) % 2
        shared = attack + random.normal(0, 1, 240)
        for name, more in (("a.csv", 0), ("b.csv", gain)):
            scores = shared + attack * (more + random.normal(0, own, 40)[person])
            rows = [
                {
                    "path": f"{at}.jpg",
                    "label": ("real", "morph")[attack[at]],
                    "subject": person[at],
                    "score": score,
                }
                for at, score in enumerate(scores.tolist())
            ]
            write_table(tmp_path / name, list(rows[0]), rows[:: -1 if more else 1])
        return tmp_path / "a.csv", tmp_path / "b.csv"

    return write


def test_pairing_finds_a_gain_that_the_separate_intervals_hide(detectors):
    first, second = (evaluate(each, threshold=0.5) for each in detectors(gain=0.25))
    test = paired_test(first, second)
    auc = test.figures["auc"]
    assert second.auc.low < first.auc < second.auc < first.auc.high
    assert auc.difference == pytest.approx(second.auc - first.auc)
    assert auc.difference.low > 0
    assert auc.p < 0.01
    assert (test.rows, test.subjects, test.figures["bpcer"].p) == (240, 40, 1)


def test_equal_detectors_differ_in_one_test_of_twenty_though_errors_go_by_person(detectors):
    tests = (paired_test(*map(evaluate, detectors(0, seed, own=1.5))) for seed in range(40))
    assert sum(test.figures["auc"].p < 0.05 for test in tests) <= 4


def test_rows_are_paired_by_the_files_that_they_name(detectors, tmp_path):
    first, second = detectors(0)
    rows = [row | {"path": f"../{row['path']}"} for row in rows_of(first)]
    rows[0]["score"] = ""
    write_table(moved := tmp_path / "model" / "s.csv", list(rows[0]), rows[-2::-1])
    test = paired_test(evaluate(first), evaluate(moved))
    assert (test.rows, test.left_out, test.figures["auc"].difference) == (238, 2, 0)
    second.write_text(second.read_text().replace("0.jpg,real", "0.jpg,morph"))
    with pytest.raises(TableError, match="different labels"):
        paired_test(evaluate(first), evaluate(second))
    second.write_text(first.read_text().replace(".jpg", ".png"))
    assert "no scored input in common" in run("evaluate", first, second).stderr


def test_an_export_holds_each_figure_and_table_with_unrounded_numbers(detectors, tmp_path):
    done = run("evaluate", *detectors(0.5), "--json", "--export", out := tmp_path / "paper")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["macer"], first["intervals"]["bscer"]) == (first["apcer"], first["intervals"]["bpcer"])
    table = {row["name"]: row for row in rows_of(out / "evaluation-error-rates.csv")}
    eer = [float(table["EER"][f"a.csv{end}"]) for end in ("", " low", " high")]
    assert eer == [first["eer"], *first["intervals"]["eer"]]
    assert float(table["BSCER/BPCER (false alarms)"]["b.csv"]) == second["bpcer"]
    tested = rows_of(out / "evaluation-paired-test-b-csv-against-a-csv.csv")
    assert float(tested[1]["p"]) == second["paired_test"]["figures"]["auc"]["p"]
    assert {path.stem for path in out.glob("*.csv")} - {path.stem for path in out.glob("*.tex")} == {
        "evaluation-det-points"
    }
    assert [path.read_bytes()[:5] for path in out.glob("*.pdf")] == [b"%PDF-"] * 4
    points = [row for row in rows_of(out / "evaluation-det-points.csv") if row["file"] == "a.csv"]
    again = evaluate(tmp_path / "a.csv", threshold=float(points[100]["threshold"]))
    assert (len(points), float(points[100]["bpcer"]), float(points[100]["apcer"])) == (
        241,
        again.bpcer,
        again.apcer,
    )


def test_vulnerability_and_a_study_share_an_export_folder(tmp_path):
    (tmp_path / "A.txt").write_text("m1 a 0.2 0.6\nm1 b 0.3 0.4\nm2 a 0.1 0.1\nm2 b 0.7 0.8\n")
    (tmp_path / "info.json").write_text('{"A": [0.5, false]}')
    run("vulnerability", "--scores", tmp_path, "--thresholds", tmp_path / "info.json", "--export", tmp_path)
    run(
        "study",
        "simulate",
        "--out",
        tmp_path / "answers.csv",
        "--participants",
        3,
        "--group",
        "A",
        "--group",
        "B",
    )
    run("study", "analyse", tmp_path / "answers.csv", "--export", tmp_path)
    points = rows_of(tmp_path / "vulnerability-det-points.csv")
    assert [(row["threshold"], row["minmax_mmpmr"]) for row in points] == [("0.7", "1.0"), ("0.3", "0.5")]
    assert rows_of(tmp_path / "vulnerability-morphing-attack-potential.csv")[0]["1 matcher"] == "0.5"
    assert "Of 2 morphs" in (tmp_path / "vulnerability-match-rates.tex").read_text()
    assert "on 6 people" in (tmp_path / "study-mixed-anova-of-auc-simulated-responses.tex").read_text()
    assert "simulated" in (tmp_path / "study-means-simulated-responses.tex").read_text()
    assert (tmp_path / "study-auc-simulated-responses.pdf").is_file()
    assert len(rows_of(tmp_path / "study-det-points-simulated-responses.csv")) == 12


def test_an_export_replaces_only_what_an_earlier_one_wrote(tmp_path):
    for title in ("Old", "New"):
        export(tmp_path, "x", [Sheet(title, ["a"], [["=1+1"]])], [])
    assert {path.name for path in tmp_path.iterdir()} == {"x-new.csv", "x-new.tex", "x-contents.json"}
    assert (tmp_path / "x-new.csv").read_text() == "a\n'=1+1\n"
    (tmp_path / "x-new.tex").write_text("my edits")
    with pytest.raises(UsageError, match=r"x-new\.tex is not as an earlier export left it"):
        export(tmp_path, "x", [], [])
    assert (tmp_path / "x-new.tex").read_text() == "my edits"


def test_text_stays_text_in_latex():
    table = latex(Sheet("5% & up", ["a", "b"], [["[x]\\input{y}_$\n", "< 1"]]), "x")
    assert r"\caption{5\% \& up.}" in table
    assert r"{[}x{]}\textbackslash{}input\{y\}\_\$ & \textless{} 1 \\" in table


@pytest.mark.parametrize("pattern", ["{long}{}", "{long}{}{long}", "{}{long}", "results/run-{}/{long}"])
def test_labels_show_where_long_names_differ(pattern):
    shown = labels([pattern.format(mark, long="a_very_long_name_" * 4) for mark in ("X1", "X2", "Y")])
    assert all(
        mark in label and len(label) <= 42 for mark, label in zip(("X1", "X2", "Y"), shown, strict=True)
    )
    assert labels(["same", "same"]) == ["same (1)", "same (2)"]


def test_three_thresholds_are_tabulated_for_scores_between_0_and_1(tmp_path):
    (file := tmp_path / "s.csv").write_text("label,score\nreal,0.1\nreal,0.3\nmorph,0.6\nmorph,0.9\n")
    rows = [(each.threshold, each.recall, each.bpcer, each.accuracy) for each in evaluate(file).at_thresholds]
    assert rows == [(0.3, 1, 0.5, 0.75), (0.5, 1, 0, 1), (0.7, 0.5, 0, 0.75)]
    assert [each.precision for each in evaluate(file, at=[0, 1]).at_thresholds] == [0.5, None]


def test_errors_are_given_by_blur_for_anyones_scores(hopper, tmp_path, monkeypatch):
    def run_here(function, items, on_failure, **_):
        return (function(each) if each.exists() else on_failure(each, "Lost.") for each in items)

    monkeypatch.setattr(data_sets, "ordered_map", run_here)
    lines = ["file,label,score", "lost.png,real,0.1"]
    for blur in range(6):
        Image.fromarray(hopper).filter(ImageFilter.GaussianBlur(blur / 2)).save(tmp_path / f"{blur}.bmp")
        lines.append(f"{blur}.bmp,real,{blur / 7}")
    (file := tmp_path / "s.csv").write_text("\n".join(lines))
    bands = evaluate(file, threshold=0.5, by_quality=True).by_quality["sharpness"].rates
    assert [(each.bona_fide, each.bpcer) for each in bands.values()] == [(2, 1), (2, 0), (2, 0), (1, 0)]
    assert "head pose yaw" in run("evaluate", file, "--threshold", 0.5, "--by-quality").stdout


def test_the_citation_names_this_version():
    root = Path(__file__).parents[2]
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (root / "CITATION.cff").read_text()
