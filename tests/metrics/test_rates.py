import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from bonaface import metrics

# Few distinct values, so that most examples have ties within and between the classes.
scores = st.lists(st.integers(-6, 6).map(lambda step: step / 4) | st.floats(-2, 2), min_size=1, max_size=40)
targets = st.sampled_from([0, 0.01, 0.1, 0.25, 0.29, 0.5, 0.99])


def labelled(bona_fide, attack):
    return [0] * len(bona_fide) + [1] * len(attack), bona_fide + attack


def reference_curve(bona_fide, attack):
    """scikit-learn's BPCER, APCER and thresholds, from the lowest threshold up."""
    false_alarms, caught, thresholds = roc_curve(*labelled(bona_fide, attack), drop_intermediate=False)
    return false_alarms[::-1], 1 - caught[::-1], thresholds[::-1]


@given(scores, scores)
def test_the_area_is_scikit_learns(bona_fide, attack):
    assert metrics.auc(bona_fide, attack) == pytest.approx(roc_auc_score(*labelled(bona_fide, attack)))


@given(scores, scores)
def test_the_curve_and_the_rates_along_it_are_scikit_learns(bona_fide, attack):
    false_alarms, misses, thresholds = reference_curve(bona_fide, attack)
    assert np.allclose(metrics.error_curve(bona_fide, attack), [false_alarms, misses])
    assert np.allclose([metrics.bpcer(bona_fide, each) for each in thresholds], false_alarms)
    assert np.allclose([metrics.apcer(attack, each) for each in thresholds], misses)


@given(scores, scores)
def test_the_eer_is_where_scikit_learns_rates_are_closest(bona_fide, attack):
    false_alarms, misses, _ = reference_curve(bona_fide, attack)
    gaps = np.abs(false_alarms - misses)
    expected = ((false_alarms + misses) / 2)[np.isclose(gaps, gaps.min())].min()
    assert metrics.equal_error_rate(bona_fide, attack) == pytest.approx(expected)


@given(scores, scores)
def test_no_threshold_has_a_lower_hter(bona_fide, attack):
    false_alarms, misses, _ = reference_curve(bona_fide, attack)
    threshold = metrics.threshold_for_lowest_hter(bona_fide, attack)
    total = metrics.bpcer(bona_fide, threshold) + metrics.apcer(attack, threshold)
    assert total == pytest.approx((false_alarms + misses).min())


@given(scores, scores, targets)
def test_a_threshold_for_a_target_keeps_it_at_the_least_cost(bona_fide, attack, target):
    false_alarms, misses, _ = reference_curve(bona_fide, attack)
    threshold = metrics.threshold_for_bpcer(bona_fide, target=target)
    assert metrics.bpcer(bona_fide, threshold) <= target
    assert metrics.apcer(attack, threshold) == pytest.approx(misses[false_alarms <= target + 1e-9].min())
    threshold = metrics.threshold_for_apcer(attack, target=target)
    assert metrics.apcer(attack, threshold) <= target
    assert metrics.bpcer(bona_fide, threshold) == pytest.approx(false_alarms[misses <= target + 1e-9].min())


@given(scores, targets)
def test_a_cautious_threshold_misses_the_same_attacks(attack, target):
    highest = metrics.threshold_for_apcer(attack, target=target)
    cautious = metrics.threshold_for_apcer(attack, target=target, cautious=True)
    assert cautious <= highest
    assert metrics.apcer(attack, cautious) == metrics.apcer(attack, highest)


@given(scores, st.integers(-6, 6))
def test_a_mirrored_threshold_keeps_each_score_on_its_side(values, step):
    mirrored = metrics.mirror_threshold(step / 4)
    assert [-value >= mirrored for value in values] == [value < step / 4 for value in values]
    assert metrics.mirror_threshold(mirrored) == step / 4


def test_a_target_allows_its_exact_share_despite_rounding():
    hundred = np.arange(100.0)
    assert metrics.bpcer(hundred, metrics.threshold_for_bpcer(hundred, target=0.29)) == 0.29


@pytest.mark.parametrize("values", [[], [0.1, np.nan], [np.nan], [0.1, np.inf]])
def test_missing_scores_are_refused(values):
    with pytest.raises(ValueError, match="finite"):
        metrics.auc(values, [0.5])
