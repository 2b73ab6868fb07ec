from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonaface.datasets import Entry
from bonaface.errors import TableError, UsageError
from bonaface.results import Decision
from bonaface.training.baselines import Settings
from bonaface.training.baselines.protocols import leave_species_out, make_plan

WITHIN = Settings(protocol="within")


def real(subject, split=""):
    return Entry(Path(f"{subject}.jpg"), None, Decision.BONA_FIDE, "", str(subject), cells={"split": split})


def attack(first, second="", species="morph", split=""):
    path = Path(f"{first}+{second}.jpg")
    return Entry(path, None, Decision.ATTACK, species, str(first), str(second), {"split": split})


def people(rows):
    return {subject for row in rows for subject in row.subjects}


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), max_size=80), st.integers(0, 9))
def test_no_contributor_is_on_both_sides(pairs, seed):
    rows = [*map(real, range(1, 41)), *(attack(*pair) for pair in pairs)]
    plan = make_plan(rows, Settings(protocol="within", seed=seed))
    assert plan.test
    assert not people(plan.test) & people(plan.known)
    for fold in plan.folds:
        assert not people(fold.train) & people(fold.validation)


def test_partners_are_kept_together_so_that_few_morphs_are_lost():
    rows = [*map(real, range(1, 101)), *(attack(first, first % 100 + 1) for first in range(1, 101))]
    plan = make_plan(rows, WITHIN)
    assert sum(row.is_attack for row in plan.test) >= 18
    assert len(plan.train) + len(plan.test) >= len(rows) - 4


def test_rows_without_subjects_are_split_60_20_20_in_each_class():
    rows = [
        Entry(Path(f"{label}{number}"), label=label) for label in list(Decision)[:2] for number in range(50)
    ]
    plan = make_plan(rows, WITHIN)
    parts = [plan.folds[0].train, plan.folds[0].validation, plan.test]
    assert [(len(part), sum(row.is_attack for row in part)) for part in parts] == [
        (60, 30),
        (20, 10),
        (20, 10),
    ]


def test_the_seed_decides_the_split():
    rows = [*map(real, range(1, 41))]
    tests = [make_plan(rows, Settings(protocol="within", seed=seed)).test for seed in (0, 0, 1)]
    assert tests[0] == tests[1] != tests[2]


def test_a_given_split_is_followed_but_for_morphs_that_cross_it():
    rows = [
        real(1, "Train"),
        real(2, "dev"),
        real(3, "test"),
        attack(1, 2, split="train"),
        attack(1, "003", split="train"),
    ]
    plan = make_plan(rows, WITHIN)
    assert (plan.train, plan.folds[0].validation, plan.test) == ([rows[0]], [rows[1]], [rows[2]])


def test_test_rows_are_never_learnt_from_without_a_protocol():
    plan = make_plan([real(1, "train"), real(2, "test")], Settings())
    assert people(plan.known) == {"1"}


def test_a_split_by_sitting_must_be_asked_for():
    rows = [real(1, "train"), real(1, "test")]
    with pytest.raises(UsageError, match="--allow-shared-people"):
        make_plan(rows, WITHIN)
    assert make_plan(rows, Settings(protocol="within", allow_shared_people=True)).train == rows[:1]


def test_people_of_the_other_data_set_are_not_learnt_from():
    plan = make_plan([real(1), real(2), attack(2, 3)], Settings(protocol="across"), [real(3)])
    assert [row.subjects for row in plan.known] == [("1",), ("2",)]


def test_an_unknown_split_is_named():
    with pytest.raises(TableError, match="'holdout'"):
        make_plan([real(1, "train"), real(2, "holdout")], WITHIN)


def test_a_species_left_out_is_only_tested_on():
    rows = [
        row
        for person in range(1, 11)
        for row in (real(person), attack(person, "", "print"), attack(person, "", "replay"))
    ]
    plans = leave_species_out(make_plan(rows, WITHIN))
    assert {row.species for row in plans["print"].known} == {"", "replay"}
    assert {row.species for row in plans["print"].test} == {"", "print"}
    with pytest.raises(UsageError, match="at least two"):
        leave_species_out(make_plan([row for row in rows if row.species != "print"], WITHIN))
