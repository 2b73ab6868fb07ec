import json

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as reference

from bonaface.datasets import write_table
from bonaface.datasets.scores import read_scores
from bonaface.errors import TableError, UsageError
from bonaface.evaluation import evaluate
from bonaface.reports.evaluation import write_evaluation_report
from bonaface.reports.evaluation_sheets import summary


@pytest.fixture
def table(tmp_path):
    """Write a score file: a list of scores for `bona_fide` and for each species, and any more columns."""

    def write(name="scores.csv", columns=None, **classes):
        rows = [
            {"label": "attack", "species": kind, "score": score}
            | ({"label": kind} if kind == "bona_fide" else {})
            for kind, scores in classes.items()
            for score in scores
        ]
        for column, cells in (columns or {}).items():
            rows = [row | {column: cell} for row, cell in zip(rows, cells, strict=True)]
        write_table(tmp_path / name, list(rows[0]), rows)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("choose", "target", "threshold", "apcer", "bpcer"),
    [
        ("apcer", 0.05, 6.86079, 0.049395, 0.3816),
        ("pooled-apcer", 0.1, 2.664757, 0.106383, 0.2322),
        ("eer", None, -0.148136, 0.168737, 0.155),
        ("hter", None, -0.3386535, 0.175983, 0.149),
    ],
)
def test_bobs_known_answers(data, choose, target, threshold, apcer, bpcer):
    file = read_scores(data / "scores" / "bob_pad_scores.csv")
    for result in (evaluate(file, choose=choose, target=target), evaluate(file, threshold=threshold)):
        assert result.threshold == threshold
        assert (result.apcer, result.bpcer) == pytest.approx((apcer, bpcer), abs=1e-6)


def test_bobs_four_column_file_is_perfectly_separated(data):
    result = evaluate(data / "scores" / "bob_four_column.txt")
    assert (result.eer, result.auc, result.higher_is) == (0, 1, "bona-fide")


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_agree_with_scikit_learn_on_tied_scores(table, seed):
    random = np.random.default_rng(seed)
    genuine, easy, hard = (random.normal(mean, 1, 120).round(1) for mean in (0, 2, 1))
    result = evaluate(table(bona_fide=genuine, easy=easy, hard=hard), threshold=0.5)
    truth, scores = np.arange(360) >= 120, np.concatenate([genuine, easy, hard])
    flagged = scores >= 0.5
    assert result.auc == pytest.approx(reference.roc_auc_score(truth, scores))
    assert result.accuracy == pytest.approx(reference.accuracy_score(truth, flagged))
    assert result.precision == pytest.approx(reference.precision_score(truth, flagged))
    assert result.recall == pytest.approx(reference.recall_score(truth, flagged))
    assert result.hter == pytest.approx(1 - reference.balanced_accuracy_score(truth, flagged))
    counts = [[each["passed"], each["flagged"]] for each in result.confusion.values()]
    assert counts == reference.confusion_matrix(truth, flagged).tolist()
    assert result.apcer_by_species == {"easy": (easy < 0.5).mean(), "hard": (hard < 0.5).mean()}
    assert (result.worst_species, result.acer) == ("hard", pytest.approx((result.apcer + result.bpcer) / 2))
    false_alarms, caught, _ = reference.roc_curve(truth[:240], [*genuine, *hard], drop_intermediate=False)
    assert result.apcer_at_bpcer["0.1"] == pytest.approx(1 - caught[false_alarms <= 0.1].max())
    assert result.bpcer_at_apcer["0.05"] == pytest.approx(false_alarms[caught >= 0.95].min())


def test_a_score_at_the_threshold_falls_on_the_higher_side(table):
    file = table(bona_fide=[0.5], print=[0.5])
    result, mirrored = (evaluate(file, threshold=0.5, higher_is=way) for way in ("attack", "bona-fide"))
    assert (result.bpcer, result.apcer, mirrored.bpcer, mirrored.apcer) == (1, 0, 0, 1)
    assert (result.eer, result.auc) == (0.5, 0.5)


def test_failures_are_counted_and_a_species_that_only_failed_is_kept(table):
    result = evaluate(table(bona_fide=[0.1, 0.2, 0.9, None], print=[0.8], mask=[None]), threshold=0.5)
    assert result.non_response == {"bona_fide": 0.25, "attack": 0.5}
    assert result.confusion["bona_fide"] == {"flagged": 1, "passed": 2, "failed": 1}
    assert result.apcer_by_species == {"mask": None, "print": 0}
    assert any("2 of 6 rows failed" in note for note in result.notes)


def test_a_small_sample_never_shows_a_rate_of_zero(table):
    result = evaluate(table(bona_fide=np.linspace(0, 0.4, 50), print=np.linspace(0.6, 1, 12)))
    assert result.apcer_at_bpcer == {"0.1": 0, "0.01": None, "0.001": None}
    assert any("needs at least 100 bona fide scores, and there are 50" in note for note in result.notes)
    shown = {name.strip(): figure for name, figure in summary([result]).rows}
    assert shown["APCER at BPCER 1%"] == "too few samples"
    assert shown["BPCER (false alarms)"] == "none seen (up to 7.13%)"


def test_one_class_alone_gives_its_own_rate(table):
    result = evaluate(file := table(bona_fide=[0.1, 0.9]), threshold=0.5)
    assert (result.bpcer, result.apcer, result.eer) == (0.5, None, None)
    with pytest.raises(UsageError, match="needs both bona fide and attack scores"):
        evaluate(file)


def test_the_threshold_of_a_development_file_is_applied_to_the_test_file(table):
    dev = table("dev.csv", bona_fide=[0.1, 0.2], print=[0.4, 0.5])
    test = table(bona_fide=[0.2, 0.35], print=[0.8, 0.9])
    result = evaluate(test, dev=dev)
    assert (result.threshold, result.bpcer, result.hter, result.eer) == (0.3, 0.5, 0.25, 0)
    with pytest.raises(UsageError, match="needs at least 100 bona fide"):
        evaluate(test, dev=dev, choose="bpcer", target=0.01)
    with pytest.raises(UsageError, match="not both"):
        evaluate(test, dev=dev, threshold=0.5)


def test_scores_that_run_the_wrong_way_are_not_measured_in_silence(table):
    file = table(bona_fide=np.linspace(0.5, 1, 20), print=np.linspace(0, 0.4, 20))
    with pytest.raises(TableError, match=r"run the other way.*--higher-is bona-fide"):
        evaluate(file)
    assert (evaluate(file, higher_is="bona-fide").auc, evaluate(file, higher_is="attack").auc) == (1, 0)


def test_groups_share_one_threshold(table):
    gender = ["female"] * 100 + ["Male", "male "] * 50 + ["female", "male", ""]
    genuine = [0.9] * 30 + [0.1] * 160 + [0.9] * 10
    file = table(columns={"Gender": gender}, bona_fide=genuine, print=[0.2, 0.9, 0.9])
    grouping = evaluate(file, threshold=0.5, by=["gender"]).groups["gender"]
    rates = {name: (each.bpcer, each.apcer) for name, each in grouping.rates.items()}
    assert rates == {"female": (0.3, 1), "Male": (0.1, 0), "unspecified": (None, 0)}
    gap = grouping.largest_gap["bpcer"]
    assert (gap.highest, gap.lowest) == ("female", "Male")
    assert (gap.gap, gap.gap.low, gap.gap.high) == pytest.approx((0.2, 0.09, 0.31), abs=0.02)
    with pytest.raises(TableError, match="no column 'age'"):
        evaluate(file, by=["age"])


def test_operating_points_count_the_photos_for_review(table):
    file = table(bona_fide=np.arange(100), print=np.arange(90, 190))
    points = evaluate(file, threshold=95, volume=10_000, prevalence=0.02).operating_points
    found = {each.rule: (each.to_review, each.attacks_in_review, each.attacks_missed) for each in points}
    assert found["the threshold above"] == pytest.approx((490 + 190, 190, 10))
    assert found["BPCER at most 1%"] == pytest.approx((98 + 182, 182, 18))
    assert found["APCER at most 1%"] == pytest.approx((882 + 198, 198, 2))
    assert "BPCER at most 0.1%" not in found
    unseen = evaluate(file, threshold=100, volume=10_000, prevalence=0.02).operating_points[0]
    assert (unseen.to_review, unseen.most_to_review) == pytest.approx((180, 180 + 9800 * 0.037), abs=1)


def test_morphs_go_by_their_own_terms(table):
    file = table(columns={"subject": "ab", "second_subject": ["", "c"]}, bona_fide=[0.1], opencv=[0.9])
    assert evaluate(file).terms == {"apcer": "MACER", "bpcer": "BSCER"}


def test_the_report_compares_files_keeps_text_as_text_and_holds_no_face_unasked(table, tmp_path):
    hostile = "<img src=x>$\\frac$"
    Image.new("RGB", (20, 20)).save(tmp_path / "a.png")
    columns = {"path": ["a.png", hostile, "c", "d", "e"], "error": ["", "", "", "", "<b>cut off"]}
    first = table(
        "one/s.csv",
        columns | {"relative_to": [".."] * 5},
        bona_fide=[0.9, 0.1],
        **{hostile: [0.2]},
        print=[1, None],
    )
    results = [
        evaluate(each, threshold=0.5) for each in (first, table("two/s.csv", bona_fide=[0], print=[1]))
    ]
    write_evaluation_report(report := tmp_path / "report.html", results)
    page = report.read_text("utf-8")
    assert page.count("<svg") == 5
    assert all(text in page for text in (">one/s.csv<", ">two/s.csv<", "a.png", "&lt;b&gt;cut off"))
    assert "<img" not in page
    write_evaluation_report(report, results[:1], pictures=True)
    assert report.read_text("utf-8").count('<img src="data:image/') == 1


def test_the_command_prints_one_object_or_tables_or_a_cause(table, cli):
    file = table(columns={"site": "aabb"}, bona_fide=[0.1, 0.6], print=[0.4, 0.9])
    found = json.loads(cli("evaluate", file, "--threshold", "0.5", "--json").stdout)
    expected = {"eer": 0.5, "auc": 0.75, "threshold": 0.5, "bpcer": 0.5, "apcer_by_species": {"print": 0.5}}
    assert {name: found[name] for name in expected} == expected
    assert found["intervals"]["apcer"][0] < found["apcer"] < found["intervals"]["apcer"][1]
    assert "By site" in cli("evaluate", file, "--by", "site").stdout
    refused = cli("evaluate", file, "--choose", "bpcer", "--target", "5")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "Write it as 0.01 or as 1%" in refused.stderr
