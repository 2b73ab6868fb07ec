from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

from benchmarks.blink_accuracy import tally
from bonaface.presentation.blinks import find_blinks, most_likely_states, shipped_model
from bonaface.presentation.tracking import track
from bonaface.results import Blink
from bonaface.training.blinks import Example, fit, loss


def eyelids(blinks_s, *, rate=30, open_eye=0.33, width_s=0.07):
    times_s = np.arange(0, 6, 1 / rate)
    closure = sum(np.exp(-(((times_s - at) / width_s) ** 2) / 2) for at in blinks_s)
    noise = np.random.default_rng(0).normal(0, 0.02, len(times_s))
    return times_s, open_eye * (1 - 0.65 * closure + noise)


def path_score(states, evidence, cost):
    return evidence @ states - cost * np.abs(np.diff(np.array(states, int))).sum()


@pytest.mark.parametrize("open_eye", [0.2, 0.4])
@pytest.mark.parametrize("rate", [12, 24, 30, 60])
def test_blinks_are_found_at_any_frame_rate_and_eye_shape(rate, open_eye):
    blinks = find_blinks(*eyelids([1, 3, 3.5], rate=rate, open_eye=open_eye))
    assert [(blink.start_s + blink.end_s) / 2 for blink in blinks] == pytest.approx([1, 3, 3.5], abs=0.07)


def test_a_slow_deliberate_blink_is_one_blink():
    assert len(find_blinks(*eyelids([3], width_s=0.25))) == 1


def test_eyes_must_be_seen_to_close_and_to_open():
    assert find_blinks(*eyelids([])) == find_blinks(*eyelids([0, 6])) == ()
    times_s, openness = eyelids([3])
    openness[90:120] = np.nan
    assert find_blinks(times_s, openness) == find_blinks(times_s, openness * np.nan) == ()


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=7), st.floats(0, 5))
def test_decoding_finds_the_best_of_all_paths(evidence, cost):
    evidence = np.array(evidence)
    best = max(path_score(states, evidence, cost) for states in product([0, 1], repeat=len(evidence)))
    assert path_score(most_likely_states(evidence, cost), evidence, cost) == pytest.approx(best, abs=1e-9)


def test_the_loss_is_the_likelihood_over_all_paths(monkeypatch):
    monkeypatch.setattr("bonaface.training.blinks._WEIGHT_DECAY", 0)
    rows, closed = np.random.default_rng(0).normal(size=(6, 2)), np.array([0, 0, 1, 1, 0, 1.0])
    parameters = np.array([0.7, -1.2, 1.5])
    evidence = rows @ parameters[:2]
    every_path = logsumexp([path_score(states, evidence, 1.5) for states in product([0, 1], repeat=6)])
    value, gradient = loss(parameters, [(rows, closed)])
    assert value == pytest.approx(every_path - path_score(closed, evidence, 1.5))
    assert gradient == pytest.approx(
        approx_fprime(parameters, lambda p: loss(p, [(rows, closed)])[0]), abs=1e-5
    )


def test_a_fitted_model_finds_new_blinks():
    def example(times):
        return Example("a", *eyelids(times), tuple(Blink(at - 0.15, at + 0.15) for at in times))

    assert tally([example([2, 5])], fit([example([1, 3, 4])])).tolist() == [2, 2, 2]


def test_a_person_that_the_model_was_not_fitted_on(data):
    rows = [line.split(",") for line in (data / "blinks/blinks.csv").read_text().splitlines()]
    marked = tuple(Blink(float(start), float(end)) for name, start, end in rows if name == "000017F_FNN.avi")
    timeline = track(data / "blinks/000017F_FNN.avi").timeline
    counts = tally([Example("000017F", timeline.times_s, timeline.eyes, marked)], shipped_model())
    assert counts.tolist() == [len(marked)] * 3
