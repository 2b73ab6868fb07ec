"""Fitting the cues, and the heads that weigh them, by cross-validation over folds of people."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVC

from bonaface.arrays import Floats
from bonaface.detectors.differential.cues import (
    CUES,
    OPTIONAL_CUES,
    embedding_change,
    embedding_terms,
    network_terms,
)
from bonaface.detectors.differential.detector import FUSED, SINGLE_PHOTO, Head, Term
from bonaface.face.matcher import unit
from bonaface.metrics import threshold_for_bpcer
from bonaface.metrics.odds import probability
from bonaface.models.packing import Arrays
from bonaface.training.differential.trials import Trials

_DIRECTIONS = 128
_SHAPE_DIRECTIONS = 50
_HIDDEN_UNITS = 128
_LEAST_GAIN = 0.005
"""The share of the cross-validated loss that a cue must remove to stay in the fusion."""
_MOST_COMBINED = 2000
_MOST_FOR_SVM = 5000
_MOST_ROUNDS = 5
"""Of cross-validation. With more folds than this, several are held out together."""


def fit_cues(trials: Trials, seed: int, *, svm: bool = False) -> Arrays:
    """Return the weights of every cue; those of the SVM only if `svm` is set."""
    attack = trials.attack
    live = unit(trials.live_descriptor)
    change = embedding_change(trials)
    shapes = _directions(trials.shape_change, _SHAPE_DIRECTIONS)[0]
    weights = {
        "centre": live.mean(0),
        "basis": _whitening(change[~attack], _DIRECTIONS, 0.1),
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
    if trials.texture_change.size:
        spread = trials.texture_change.std(0) + 1e-6
        weights["texture"] = _logistic(0.003).fit(trials.texture_change / spread, attack).coef_[0] / spread
    if svm:
        drawn = np.random.default_rng(seed).permutation(len(change))[:_MOST_FOR_SVM]
        weights["gamma"] = np.array(1 / change.var(0).sum())
        machine = SVC(gamma=float(weights["gamma"]), class_weight="balanced").fit(
            change[drawn], attack[drawn]
        )
        weights["support_vectors"], weights["svm"] = (
            machine.support_vectors_,
            machine.dual_coef_[0],
        )
    return {name: values.astype(np.float32) for name, values in weights.items()}


def cues_of(weights: Arrays, trials: Trials) -> dict[str, Floats]:
    return {
        name: cue(weights, trials)
        for name, cue in CUES.items()
        if name in weights or name not in OPTIONAL_CUES
    }


def held_out_cues(trials: Trials, seed: int, *, svm: bool = False) -> dict[str, Floats]:
    """Each trial's cues, from weights that never saw its people."""
    terms: dict[str, Floats] = defaultdict(lambda: np.zeros(len(trials.holder)))
    rounds = trials.fold % _MOST_ROUNDS
    for inside in (rounds == each for each in np.unique(rounds)):
        for name, values in cues_of(fit_cues(trials[~inside], seed, svm=svm), trials[inside]).items():
            terms[name][inside] = values
    return dict(terms)


def fit_heads(
    trials: Trials,
    terms: Mapping[str, Floats],
    false_alarm_rate: float,
    *,
    genuine_by_group: Sequence[Floats] = (),
) -> dict[str, Head]:
    """A head for each cue and two fusions. The single-photo term is read in the validation split only.

    `genuine_by_group` has that term for further groups of genuine photos. The rate holds for each of them.
    """
    cues = [name for name in CUES if name in terms]

    def head(names: Sequence[str]) -> Head:
        model = _logistic().fit(np.column_stack([terms[name] for name in names]), trials.attack)
        weights = dict(zip(cast(list[Term], names), model.coef_[0], strict=True))
        unset = Head(weights=weights, bias=model.intercept_[0], threshold=0.5)
        return _with_threshold(unset, unset.margin(terms)[~trials.attack], false_alarm_rate)

    # Texture also rises for a retouched genuine photo, and the single-photo model, which has learnt from many
    # more sources, reads the same evidence.
    of_identity = head(_helpful_cues(trials, terms, [name for name in cues if name != "texture"]))
    return {
        FUSED: _add_single_photo(of_identity, trials, terms, false_alarm_rate, genuine_by_group),
        f"{FUSED}-pair": head(_helpful_cues(trials, terms, cues)),
        **{f"{FUSED}-{name}": head([name]) for name in cues},
    }


def _helpful_cues(trials: Trials, terms: Mapping[str, Floats], chosen: list[str]) -> list[str]:
    def loss(names: list[str]) -> float:
        columns = np.column_stack([terms[name] for name in names])
        chances = cross_val_predict(
            _logistic(),
            columns,
            trials.attack,
            groups=trials.fold % _MOST_ROUNDS,
            cv=LeaveOneGroupOut(),
            method="predict_proba",
        )
        return float(log_loss(trials.attack, chances))

    # Dropping from all, rather than adding from none, keeps the cues that help only together.
    while len(chosen) > 1:
        fewer = min(([name for name in chosen if name != spare] for spare in chosen), key=loss)
        if loss(fewer) > loss(chosen) * (1 + _LEAST_GAIN):
            break
        chosen = fewer
    return chosen


def _add_single_photo(
    pair: Head, trials: Trials, terms: Mapping[str, Floats], false_alarm_rate: float, groups: Sequence[Floats]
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
    of_pairs = of_pair * np.random.default_rng(0).permutation(margins[~trials.attack])[:_MOST_COMBINED]
    singles = (of_single * each[:_MOST_COMBINED] + model.intercept_[0] for each in (single[~attack], *groups))
    heads = (_with_threshold(unset, np.add.outer(of_pairs, each), false_alarm_rate) for each in singles)
    return max(heads, key=lambda head: head.threshold)


def _with_threshold(head: Head, genuine_margins: Floats, false_alarm_rate: float) -> Head:
    threshold = threshold_for_bpcer(probability(genuine_margins), target=false_alarm_rate)
    return head.model_copy(update={"threshold": min(threshold, 1.0)})


def _logistic(freedom: float = 1.0) -> LogisticRegression:
    return LogisticRegression(alpha=1 / freedom, class_weight="balanced", max_iter=1000)


def _directions(changes: Floats, count: int) -> tuple[Floats, Floats]:
    """The main directions of change, as columns, and the variance along each."""
    _, spreads, directions = np.linalg.svd(changes, full_matrices=False)
    return directions[:count].T, spreads[:count] ** 2 / len(changes)


def _whitening(changes: Floats, count: int, power: float) -> Floats:
    """A projection that plays down the usual changes: wholly at power 0.5, and less below."""
    directions, variances = _directions(changes, count)
    projection = directions / (variances + 0.1 * variances.mean()) ** power
    return np.asarray(projection / (changes @ projection).std())
