import json
import re

import pytest

from bonaface.errors import TableError, UsageError
from bonaface.study import analysis as analysis_module
from bonaface.study.analysis import analyse_study
from bonaface.study.report import write_study_report
from bonaface.study.sheets import sheets
from bonaface.study.simulation import Design, estimate_power, write_simulated

HEADER = "participant,participant_group,face_group,image_type,same_identity,response\n"


def answers(name, group, faces=("A", "B"), morph=(1, 3, 3, 5)):
    """Two same and two different pairs in each cell. Baseline pairs are all right."""
    return "".join(
        f"{name},{group},{face},{kind},{same},{rating}\n"
        for face in faces
        for kind, ratings in (("baseline", (1, 2, 4, 5)), ("morph", morph))
        for same, rating in zip(("true", "true", "false", "false"), ratings, strict=True)
    )


FOUR = answers("p1", "A") + answers("p2", "A", morph=(1, 4, 2, 5)) + answers("p3", "B") + answers("p4", "B")


@pytest.fixture
def analysed(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis_module, "estimate_power", lambda design: estimate_power(design, runs=10))

    def analyse(text, *arguments, **options):
        (tmp_path / "answers.csv").write_text(text, encoding="utf-8")
        return analyse_study(tmp_path / "answers.csv", *arguments, **options)

    return analyse


def test_figures_worked_out_on_paper(analysed):
    result = analysed(HEADER + FOUR).to_dict()
    assert result["auc_by_image_type"] == {"baseline": 1, "morph": (3 * 0.875 + 0.75) / 4}
    assert result["same_identity_accuracy_by_image_type"] == {"baseline": 1, "morph": 0.5}
    assert [cell["auc"] for cell in result["participant_cells"][4:8]] == [1, 0.75, 1, 0.75]
    assert result["anova"][3]["f"] == pytest.approx(25)
    assert (result["simulated"], result["notes"], result["power"]["simulated"]) == (False, [], True)
    assert result["power"]["design"]["participants"] == (2, 2)
    json.dumps(result, allow_nan=False)


def test_a_table_as_people_save_it_gives_the_same(analysed):
    rows = (
        FOUR.replace("true", "Same")
        .replace("false", "0")
        .replace("morph", "Morphed")
        .replace(",5\n", ",5.0\n")
    )
    rows = rows.replace("p1,A,B", "P1,,B").replace("p2,A,B", "p2,a,b")
    saved = "\ufeffOur study\n\n" + (HEADER.replace("_", " ").title() + rows + ",,,,,\n").replace(",", ";")
    assert analysed(saved).to_dict() == analysed(HEADER + FOUR).to_dict()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no rows"),
        ("p,A,A,morph,true,\n", "every response is empty"),
        ("p,A,A,morph,true,1\np,A,A,morph,true,0\n", "line 3: the response '0' is not on the scale"),
        ("p,A,A,morph,true,2.5\n", "not on the scale"),
        ("p,A,A,1,true,1\n", "image_type '1' is not known"),
        ("p,A,A,morph,2,1\n", "same_identity '2' is not known"),
        (",A,A,morph,true,1\n", "participant is empty"),
        ("p,A,,morph,true,1\n", "face_group is empty"),
        ("1,A,A,morph,true,1\n1,B,A,morph,true,1\n", "'1' is in the group 'A' and in 'B'"),
    ],
)
def test_a_fault_is_named(analysed, rows, cause):
    with pytest.raises(TableError, match=cause):
        analysed(HEADER + rows)


def test_whoever_is_left_out_of_the_anova_is_named(analysed):
    others = (
        answers("shy", "") + answers("lone", "C") + answers("quit", "A", ["A"]) + "p1,A,A,morph,true,NA\n"
    )
    result = analysed(HEADER + FOUR + others, include_unfinished=True)
    assert (result.participants, result.participants_in_anova) == (7, 4)
    assert result.anova == analysed(HEADER + FOUR).anova
    for words in (
        "no group (1: shy)",
        "alone in their group (1: lone)",
        "some cell (1: quit)",
        "without a response",
    ):
        assert words in " ".join(result.notes)


def test_only_those_who_finished_are_analysed(analysed):
    early = "quit,A,A,morph,true,1\nquit,A,A,morph,false,5\n"
    blank = "blank,B,A,morph,true,1\n" + "blank,B,A,morph,false,\n" * 15
    result, clean = analysed(HEADER + FOUR + early + blank), analysed(HEADER + FOUR)
    assert (result.participants, result.unfinished, result.means) == (4, 2, clean.means)
    assert result.notes[0] == "Participants who did not finish are left out (2: quit, blank)."
    assert analysed(HEADER + FOUR + early, include_unfinished=True).participants == 5


def test_a_doubled_or_a_dropped_row_does_not_make_anyone_unfinished(analysed):
    rows = FOUR + answers("p5", "A") * 2 + answers("p6", "B").partition("\n")[2]
    assert analysed(HEADER + rows).unfinished == 0


@pytest.mark.parametrize(("name", "copies"), [("Another group", 1), ("None of these", 2)])
def test_a_stray_group_has_no_weight_in_the_anova_unless_it_is_asked_for(analysed, name, copies):
    rows = HEADER + "".join(re.sub(r"(?m)^p", f"p{at}-", FOUR) for at in range(copies))
    stray = answers("o1", name, morph=(1, 1, 5, 5)) + answers("o2", name, morph=(5, 5, 1, 1))
    result = analysed(rows + stray)
    assert result.anova == analysed(rows).anova
    assert "no faces in the study, unless --group names them (2: o1, o2)" in result.notes[0]
    assert analysed(rows + stray, groups=["a", name]).participants_in_anova == 2 * copies + 2
    with pytest.raises(UsageError, match="No participant is in the group 'C'"):
        analysed(rows, groups=["C"])


def test_groups_of_another_kind_than_the_faces_are_all_compared(analysed):
    rows = "".join(answers(f"p{at}", "students" if at > 1 else "officers") for at in range(12))
    assert analysed(HEADER + rows).participants_in_anova == 12


def test_without_same_identity_morphs_the_baselines_stand_in(analysed, tmp_path):
    rows = FOUR.replace("morph,false,3", "morph,false,2").splitlines(keepends=True)
    result = analysed(HEADER + "".join(row for row in rows if "morph,true" not in row))
    # Same pairs were rated 1 and 2, and morphs 2 and 5: of four comparisons, one is a tie.
    assert result.auc_by_image_type == {"baseline": 1, "morph": 0.875}
    assert result.same_identity_accuracy_by_image_type["morph"] is None
    assert (result.participants_in_anova, result.power) == (4, None)
    assert "no same-identity morphs" in result.notes[0]
    json.dumps(result.to_dict(), allow_nan=False)
    write_study_report(tmp_path / "report.html", result)


@pytest.mark.parametrize("rows", ["p,,A,morph,true,1\n", answers("p", "A"), answers("p", "", ["A"]) * 2])
def test_too_little_data_gives_undefined_terms_and_no_fault(analysed, tmp_path, rows):
    result = analysed(HEADER + rows)
    assert all(term.undefined and term.p is None for term in result.anova)
    assert "Undefined, as" in list(sheets(result))[1].caption
    assert "no power estimate" in result.notes[-1]
    json.dumps(result.to_dict(), allow_nan=False)
    write_study_report(tmp_path / "report.html", result)


def test_a_reversed_scale_is_pointed_out(analysed):
    reversed_rows = FOUR.replace("true", "no").replace("false", "yes")
    assert "below chance" in analysed(HEADER + reversed_rows).notes[-1]


def test_simulated_answers_stay_labelled(analysed, tmp_path):
    path = tmp_path / "simulated.csv"
    write_simulated(path, Design(effect=0.15), ["A", "B"])
    result = analysed("".join(line.rpartition(",")[0] + "\n" for line in path.read_text().splitlines()))
    assert result.simulated
    assert all("simulat" in sheet.title for sheet in sheets(result))
    assert result.anova[-1].p < 0.001
    assert result.own_group_advantage["morph"].low < 0.15 < result.own_group_advantage["morph"].high
    assert analysed(path.read_text().replace("simulated-", "p")).simulated
    with pytest.raises(UsageError, match="may hold real answers"):
        write_simulated(path, Design(), ["A", "B"])


def test_the_matcher_stands_beside_people_and_names_stay_text(analysed, built, tmp_path):
    study, folder = built
    rows = "".join(answers(f"<script>{at}", study.face_groups[at % 2], study.face_groups) for at in range(4))
    result = analysed(HEADER + rows, folder)
    assert [cell.pairs for cell in result.matcher.cells] == [2, 2, 2, 2, 4, 4]
    assert min(result.matcher.similarities.values()) > 0.9
    write_study_report(tmp_path / "report.html", result)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 4
    assert "<script>0" not in page
    assert "<i>" not in page
    with pytest.raises(UsageError, match="face group 'a'"):
        analysed(HEADER + FOUR, folder)
    with pytest.raises(UsageError, match="another study"):
        analysed(HEADER.replace("\n", ",bonaface_study\n") + rows.replace("\n", ",s0\n"), folder)


def test_the_commands_simulate_and_analyse(cli, tmp_path):
    assert cli("study", "simulate", "--out", "a.csv", "--participants", 5, cwd=tmp_path).returncode == 0
    result = json.loads(cli("study", "analyse", "a.csv", "--json", cwd=tmp_path).stdout)
    assert result["auc_by_image_type"] == pytest.approx({"baseline": 0.84, "morph": 0.73}, abs=0.08)
    assert (result["simulated"], result["power"]["runs"]) == (True, 1000)


def test_a_study_that_nobody_has_taken_says_so(folder):
    with pytest.raises(UsageError, match="Nobody has answered yet"):
        analyse_study(folder)
