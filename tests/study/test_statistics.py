import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from bonaface.study.statistics import Mean, mean_of, mixed_anova, own_group_advantage, rating_auc

RATINGS = st.lists(st.integers(0, 4), min_size=1, max_size=12)


def scores_as_in_r(sizes, faces):
    p, f, t = np.indices((sum(sizes), faces, 2)) + 1
    groups = np.repeat(np.arange(len(sizes)), sizes)
    own = groups[:, None, None] + 1 == f
    return ((37 * p + 7 * p**2 * (f + 3 * t) + 11 * f**2) % 41 * f + 9 * own * t - 12 * t + 24) / 200, groups


def test_the_anova_equals_aov_for_equal_groups_and_car_for_unequal_ones():
    rows = list(csv.DictReader(Path(__file__).with_name("reference.csv").read_text().splitlines()))
    assert len(rows) == 4 * 7
    for row in rows:
        terms = mixed_anova(*scores_as_in_r(list(map(int, row.pop("sizes").split())), int(row.pop("faces"))))
        term = {each.term: each for each in terms}[row.pop("term")]
        expected = {name: float(value) for name, value in row.items() if value}
        assert {name: getattr(term, name) for name in expected} == pytest.approx(expected, rel=1e-9)


@given(RATINGS, RATINGS)
def test_the_rating_auc_equals_scikit_learn(different, same):
    counts = np.array([np.bincount(each, minlength=5) for each in (different, same)])
    assert rating_auc(counts) == pytest.approx(
        roc_auc_score([1] * len(different) + [0] * len(same), different + same)
    )


def test_intervals_are_students():
    scores = np.array([0.6, 0.7, 0.75, 0.8])
    figure = mean_of(np.append(scores, np.nan))
    assert (figure.low, figure.high) == pytest.approx(
        tuple(stats.ttest_1samp(scores, 0).confidence_interval())
    )
    assert (mean_of(scores[:1]), mean_of(scores[:0])) == (Mean(1, 0.6), Mean(0))


def reasons(scores, groups):
    return [term.undefined for term in mixed_anova(scores, groups)]


def test_an_undefined_term_says_why_and_spares_the_others():
    scores, groups = scores_as_in_r([4, 4], 2)
    assert reasons(scores, 0 * groups) == ["there is only one participant group", None] * 3 + [
        "there is only one participant group"
    ]
    assert reasons(scores[:, :, :1], groups) == [None] * 3 + ["there is only one image type"] * 4
    assert set(reasons(scores[3:5], groups[3:5])) == {"no group has two participants"}
    assert set(reasons(scores[:0], groups[:0])) == {"no participant has a score in every cell"}
    assert set(reasons(np.zeros_like(scores) + np.array([0.9, 0.7]), groups)) == {
        "it does not vary between the participants of a group"
    }


def test_with_one_group_a_term_is_the_paired_t_test():
    scores, groups = scores_as_in_r([9], 2)
    assert mixed_anova(scores, groups)[3].p == pytest.approx(stats.ttest_rel(*scores.mean(1).T).pvalue)


def test_the_own_group_advantage_is_the_interaction_and_ignores_easier_faces():
    scores, groups = scores_as_in_r([4, 11], 2)
    plain = own_group_advantage(scores[..., 1], groups, {0: 0, 1: 1})
    assert plain.p == pytest.approx(mixed_anova(scores[..., 1:], groups)[2].p)
    easier = own_group_advantage(scores[..., 1] + np.array([0, 0.3]), groups, {0: 0, 1: 1})
    assert easier.mean == pytest.approx(plain.mean)
    assert own_group_advantage(scores[..., 1], groups, {0: 0}).mean is None
