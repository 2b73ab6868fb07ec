"""Fitting the cues, and the heads that weigh them, by cross-validation over circles of people."""

import warnings
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neural_network import MLPRegressor

from bonaface.arrays import Floats
from bonaface.detectors.differential.cues import CUES, embedding_terms, network_terms
from bonaface.detectors.differential.detector import FUSED, SINGLE_PHOTO, Head, Term
from bonaface.face.matcher import unit
from bonaface.metrics import threshold_for_bpcer
from bonaface.metrics.odds import probability
from bonaface.models.packing import Arrays
from bonaface.training.differential.trials import Trials

_DIRECTIONS = 70
_SHAPE_DIRECTIONS = 50
_HIDDEN_UNITS = 128
_LEAST_GAIN = 0.005
"""The share of the cross-validated loss that a cue must remove to stay in the fusion."""
_MOST_COMBINED = 2000


def fit_cues(trials: Trials, seed: int) -> Arrays:
    attack = trials.attack
    live = unit(trials.live_descriptor)
    change = unit(trials.document_descriptor) - live
    shapes = _directions(trials.shape_change, _SHAPE_DIRECTIONS)[0]
    weights = {
        "centre": live.mean(0),
        "basis": _whitening(change[~attack], _DIRECTIONS, 0.25),
    }
    for name, rows in (("genuine_shapes", ~attack), ("morphed_shapes", attack)):
        weights[name] = shapes @ _whitening(trials.shape_change[rows] @ shapes, _SHAPE_DIRECTIONS, 0.5)
    weights["embedding"] = _logistic(0.3).fit(embedding_terms(weights, trials), attack).coef_[0]

    # The network learns the step from the live face to the absent contributor: none, for a genuine photo.
    step = (trials.absent_embedding - live) @ weights["basis"] * attack[:, None]
    network = MLPRegressor(
        hidden_layer_sizes=(_HIDDEN_UNITS,), alpha=1, max_iter=40, learning_rate_init=3e-3, random_state=seed
    )
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # Stopped early on purpose.
        network.fit(network_terms(weights, trials), step)
    weights["hidden"], weights["output"] = network.coefs_
    weights["hidden_bias"], weights["output_bias"] = network.intercepts_
    return {name: values.astype(np.float32) for name, values in weights.items()}


def cues_of(weights: Arrays, trials: Trials) -> dict[str, Floats]:
    return {name: cue(weights, trials) for name, cue in CUES.items()}


def held_out_cues(trials: Trials, seed: int) -> dict[str, Floats]:
    """Each trial's cues, from weights that never saw its people."""
    terms = {name: np.zeros(len(trials.holder)) for name in CUES}
    for fold in np.unique(trials.fold):
        inside = trials.fold == fold
        for name, values in cues_of(fit_cues(trials[~inside], seed), trials[inside]).items():
            terms[name][inside] = values
    return terms


def fit_heads(trials: Trials, terms: Mapping[str, Floats], false_alarm_rate: float) -> dict[str, Head]:
    """A head for each cue and two fusions. The single-photo term is read in the validation split only."""

    def head(names: Sequence[str]) -> Head:
        model = _logistic().fit(np.column_stack([terms[name] for name in names]), trials.attack)
        weights = dict(zip(cast(list[Term], names), model.coef_[0], strict=True))
        unset = Head(weights=weights, bias=model.intercept_[0], threshold=0.5)
        return _with_threshold(unset, unset.margin(terms)[~trials.attack], false_alarm_rate)

    pair = head(_helpful_cues(trials, terms))
    return {
        FUSED: _add_single_photo(pair, trials, terms, false_alarm_rate),
        f"{FUSED}-pair": pair,
        **{f"{FUSED}-{name}": head([name]) for name in CUES},
    }


def _helpful_cues(trials: Trials, terms: Mapping[str, Floats]) -> list[str]:
    def loss(names: list[str]) -> float:
        columns = np.column_stack([terms[name] for name in names])
        chances = cross_val_predict(
            _logistic(),
            columns,
            trials.attack,
            groups=trials.fold,
            cv=LeaveOneGroupOut(),
            method="predict_proba",
        )
        return float(log_loss(trials.attack, chances))

    # Dropping from all, rather than adding from none, keeps the cues that help only together.
    chosen = list(CUES)
    while len(chosen) > 1:
        fewer = min(([name for name in chosen if name != spare] for spare in chosen), key=loss)
        if loss(fewer) > loss(chosen) * (1 + _LEAST_GAIN):
            break
        chosen = fewer
    return chosen


def _add_single_photo(
    pair: Head, trials: Trials, terms: Mapping[str, Floats], false_alarm_rate: float
) -> Head:
    unseen = trials.split == "validation"
    margins = pair.margin(terms)
    single, attack = terms[SINGLE_PHOTO][unseen], trials.attack[unseen]
    model = _logistic().fit(np.column_stack([margins[unseen], single]), attack)
    of_pair, of_single = model.coef_[0]
    weights: dict[Term, float] = {name: of_pair * weight for name, weight in pair.weights.items()}
    weights["single_photo"] = of_single
    unset = Head(weights=weights, bias=of_pair * pair.bias + model.intercept_[0], threshold=0.5)
    # Validation alone is too small for a rare error, so its scores are combined with every genuine pair's.
    random = np.random.default_rng(0)
    parts = (of_pair * margins[~trials.attack], of_single * single[~attack] + model.intercept_[0])
    genuine = np.add.outer(*(random.permutation(part)[:_MOST_COMBINED] for part in parts))
    return _with_threshold(unset, genuine, false_alarm_rate)


def _with_threshold(head: Head, genuine_margins: Floats, false_alarm_rate: float) -> Head:
    threshold = threshold_for_bpcer(probability(genuine_margins), target=false_alarm_rate)
    return head.model_copy(update={"threshold": min(threshold, 1.0)})


def _logistic(freedom: float = 1.0) -> LogisticRegression:
    return LogisticRegression(C=freedom, class_weight="balanced", max_iter=1000)


def _directions(changes: Floats, count: int) -> tuple[Floats, Floats]:
    """The main directions of change, as columns, and the variance along each."""
    _, spreads, directions = np.linalg.svd(changes, full_matrices=False)
    return directions[:count].T, spreads[:count] ** 2 / len(changes)


def _whitening(changes: Floats, count: int, power: float) -> Floats:
    """A projection that plays down the usual changes: wholly at power 0.5, and less below."""
    directions, variances = _directions(changes, count)
    projection = directions / (variances + 0.1 * variances.mean()) ** power
    return np.asarray(projection / (changes @ projection).std())
