import numpy as np
import pytest

from bonaface.errors import UsageError
from bonaface.study.simulation import TESTS, Design, auc_of, draw_ratings, estimate_power


def test_participants_have_the_planned_aucs():
    design = Design(participants=(3000, 3000), effect=0.1)
    auc = auc_of(draw_ratings(design, np.random.default_rng(0)))
    assert auc[:3000].mean(0).ravel() == pytest.approx([0.841, 0.775, 0.841, 0.675], abs=0.008)
    assert auc[3000:].mean(0).ravel() == pytest.approx([0.841, 0.675, 0.841, 0.775], abs=0.008)


def test_a_planted_effect_is_found():
    assert min(estimate_power(Design(effect=0.12), runs=100).power.values()) >= 0.95


@pytest.mark.parametrize("sizes", [(30, 30), (8, 20, 12)])
def test_with_no_effect_one_study_in_twenty_finds_one(sizes):
    found = estimate_power(Design(participants=sizes, face_groups=len(sizes), effect=0)).power
    assert [found[test] for test in TESTS] == pytest.approx([0.05] * 3, abs=0.021)


@pytest.mark.parametrize(
    "settings",
    [{"participants": (30,)}, {"morph_auc": 0.51}, {"baseline_auc": np.nan}, {"pairs_per_cell": 10**5}],
)
def test_an_impossible_design_is_refused(settings):
    with pytest.raises(UsageError):
        Design(**settings)
