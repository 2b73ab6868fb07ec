import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from fastapi.testclient import TestClient
from scipy import stats

from bonaface.errors import TableError, UsageError
from bonaface.study.analysis import analyse_study
from bonaface.study.app import create_app
from bonaface.study.matcher_scores import match_study
from bonaface.study.report import export_study, write_study_report
from bonaface.study.sheets import sheets

HEADER = "participant,participant_group,face_group,image_type,morph_rating,phase,arm,first_set\n"


def answers(name, caught, phase="", arm="", first="", group="", faces="A"):
    """Ten real faces rated 2, and ten morphs of which `caught` are rated 5: an AUC of 0.5 + caught / 20."""
    ratings = [("baseline", 2)] * 10 + [("morph", 5)] * caught + [("morph", 2)] * (10 - caught)
    return "".join(
        f"{name},{group},{faces},{kind},{rating},{phase},{arm},{first}\n" for kind, rating in ratings
    )


def trained(name, before, after, arm="trained", first="a"):
    return answers(name, before, "before", arm, first) + answers(name, after, "after", arm, first)


@pytest.fixture
def analysed(tmp_path):
    def analyse(rows):
        (tmp_path / "answers.csv").write_text(HEADER + rows)
        return analyse_study(tmp_path / "answers.csv")

    return analyse


def test_detection_worked_out_on_paper(analysed, tmp_path):
    result = analysed(answers("p", 2) + answers("q", 4) + answers("r", 9))
    (mean,) = result.means
    assert (result.task, result.notes) == ("detection", [])
    assert (mean.auc.mean, mean.morphs_caught.mean, mean.real_called_morph.mean) == pytest.approx(
        (0.75, 0.5, 0)
    )
    assert result.above_chance["test"].p == pytest.approx(stats.ttest_1samp([0.6, 0.7, 0.95], 0.5).pvalue)
    json.dumps(result.to_dict(), allow_nan=False)
    export_study(tmp_path / "paper", result)
    assert "test,2,0.5,0.0" in (tmp_path / "paper/study-det-points.csv").read_text()


def test_morphs_of_ones_own_group_can_be_easier(analysed):
    rows = (answers(own, 8 if own == faces else 4, group=own, faces=faces) for own in "AB" for faces in "AB")
    assert analysed("".join(rows)).own_group_advantage["test"].mean == pytest.approx(0.2)


def test_the_gain_agrees_with_students_tests(analysed, tmp_path):
    caught = np.random.default_rng(0).integers(11, size=(12, 2))
    rows = (trained(f"p{at}", *pair, "trained" if at < 7 else "control") for at, pair in enumerate(caught))
    result, gains = analysed("".join(rows)), np.diff(caught).ravel() / 20
    assert result.training_gain["trained"].p == pytest.approx(stats.ttest_rel(*caught[:7].T).pvalue)
    found, expected = result.training_gain["trained_less_control"], stats.ttest_ind(gains[:7], gains[7:])
    assert (found.p, found.low, found.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert [sheet.title for sheet in sheets(result)] == ["Means", "Against chance", "Gain from training"]
    write_study_report(tmp_path / "report.html", result)
    assert "mean AUC after training" in (tmp_path / "report.html").read_text()


def test_an_easier_set_is_not_taken_for_a_gain(analysed):
    result = analysed("".join(trained(f"p{at}", 2, 8) for at in range(5)) + trained("q", 8, 2, first="b"))
    assert result.training_gain["trained"].mean == pytest.approx(0)
    assert "mere repetition" in result.notes[-1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("p,,A,morph,6,,,\n", r"1 \(sure real\) to 5"),
        ("p,,A,morph,1,later,,\n", "phase 'later' is not known"),
        (
            "p,,A,morph,1,before,trained,\np,,A,morph,1,after,control,\n",
            "in the arm 'trained' and in 'control'",
        ),
    ],
)
def test_a_fault_is_named(analysed, rows, cause):
    with pytest.raises(TableError, match=cause):
        analysed(rows)


def test_arms_and_orders_are_balanced_and_only_training_gives_anything_away(training, tmp_path):
    study, folder = training[0], shutil.copytree(training[1], tmp_path / "study")
    told = {}
    for _ in range(8):  # Each under a server of their own, since the balance must outlast a restart.
        client = TestClient(create_app(study, folder))
        code = client.post("/api/session", json={"consent": True}).json()["participant"]
        assert "doubled" not in client.get("/api/session").text
        assert client.get("/api/trials/1/left").status_code == 404
        replies = [
            client.post("/api/answers", json={"position": at, "response": 4, "response_time_ms": 9}).json()
            for at in range(1, 7)
        ]
        told[code] = (
            [at for at, reply in enumerate(replies, 1) if "feedback" in reply],
            "doubled" in str(replies),
        )
    rows, sets = list(csv.DictReader((folder / "responses.csv").read_text().splitlines())), {}
    for row in rows:
        assert told[row["participant"]] == (([3, 4], True) if row["arm"] == "trained" else ([], False))
        sets.setdefault((row["first_set"], row["phase"]), set()).add(row["trial"])
    assert list(Counter((row["arm"], row["first_set"]) for row in rows).values()) == [12] * 4
    assert [row["phase"] for row in rows[:6]] == ["before"] * 2 + ["training"] * 2 + ["after"] * 2
    assert sets["a", "before"] == sets["b", "after"] != sets["a", "after"] == sets["b", "before"]
    assert analyse_study(folder).training_gain["trained_less_control"].participants == 8
    with pytest.raises(UsageError, match="nothing for a matcher"):
        match_study(study, folder)
