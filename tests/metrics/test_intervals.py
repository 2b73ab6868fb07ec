from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import binomtest

from bonaface.metrics import estimates
from bonaface.metrics.intervals import Resampling, binomial_interval


def sample_of(scores, subjects, partners=None):
    partners = np.full(len(scores), -1) if partners is None else partners
    return Resampling(subjects, partners).sample(scores, scores.argsort())


@pytest.mark.parametrize(("errors", "count"), [(0, 10), (3, 40), (40, 40)])
def test_the_binomial_interval_is_wilsons(errors, count):
    expected = binomtest(errors, count).proportion_ci(method="wilson")
    assert binomial_interval(errors / count, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_more_photos_of_the_same_people_do_not_narrow_an_interval():
    scores, subjects = np.repeat(np.arange(40.0), 50), np.repeat(np.arange(40), 50)
    by_person = estimates.bpcer(sample_of(scores, subjects), 30)
    by_photo = estimates.bpcer(sample_of(scores, np.full(2000, -1)), 30)
    assert by_person == by_photo == 0.25
    assert (by_person.low, by_person.high) == pytest.approx(binomial_interval(0.25, 40), abs=0.04)
    assert (by_photo.low, by_photo.high) == pytest.approx(binomial_interval(0.25, 2000), abs=0.005)


def test_no_errors_among_few_people_prove_little():
    rate = estimates.bpcer(sample_of(np.zeros(1000), np.arange(1000) % 10), 0.5)
    assert (rate, rate.low, rate.high) == pytest.approx((0, 0, 0.2775), abs=1e-4)


@pytest.mark.parametrize("morphs", [False, True])
def test_intervals_hold_the_true_rate_about_as_often_as_they_claim(morphs):
    random, truth, held = np.random.default_rng(1), NormalDist(0, 2**0.5).cdf(-1), 0
    for _ in range(150):
        people, first = random.normal(size=40), np.arange(240) % 40
        second = (first + random.integers(1, 4, 240)) % 40 if morphs else None
        leaning = (people[first] + people[second]) / 2**0.5 if morphs else people[first]
        rate = estimates.apcer(sample_of(leaning + random.normal(size=240), first, second), -1)
        held += rate.low <= truth <= rate.high
    assert 0.9 <= held / 150 < 1


def test_small_and_large_samples_are_drawn_alike(monkeypatch):
    random = np.random.default_rng(0)
    scores, (first, second) = np.sort(random.normal(size=300).round(1)), random.integers(0, 40, (2, 300))
    sample = Resampling(first, second).sample(scores, np.arange(0, 300, 3))
    thresholds = np.array([-np.inf, -9, -0.5, -0.45, 0, 1.2, np.inf])
    added_up = sample.drawn_shares_below(thresholds)
    assert added_up.mean(0) == pytest.approx([np.mean(sample.scores < each) for each in thresholds], abs=0.02)
    monkeypatch.setattr("bonaface.metrics.intervals._FEW_ROWS", 0)
    assert np.array_equal(sample.drawn_shares_below(thresholds), added_up)
