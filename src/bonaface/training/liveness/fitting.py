"""Fitting the probes. Sentences say what an attack shows, and examples what its surface looks like."""

from collections.abc import Mapping

import numpy as np

from bonaface.arrays import Floats
from bonaface.models.packing import Arrays

# Directions in which live embeddings vary by more than this are damped.
_NUISANCE_VARIANCE = 1e-3
_REGULARISATION = 1000


def fit(sentences: Mapping[str, Floats], features: Floats, is_attack: Floats) -> Arrays:
    """Return a probe for each kind of attack in `sentences`, the embeddings by kind, and for "live".

    Each probe is the sum of two parts, both in standard deviations of the live examples. The two err on
    different captures, so neither is weighted by its fit to simulated ones.
    """
    live = features[~is_attack]
    described, learnt = (
        part / (live @ part.T).std(0)[:, None]
        for part in (_described(sentences, live), _learnt(features, is_attack))
    )
    weights = described + learnt
    return {"weights": weights.astype(np.float32), "biases": -(weights @ live.mean(0)).astype(np.float32)}


def _described(sentences: Mapping[str, Floats], live: Floats) -> Floats:
    """The directions from live sentences to those of each attack, less what tells live captures apart.

    Without that, a studio portrait reads as a print, and skin tone, age and the room move the score.
    """
    origin = sentences["live"].mean(0)
    directions = np.array([each.mean(0) - origin for kind, each in sentences.items() if kind != "live"])
    spread = np.cov(live[:, : len(origin)].T) + np.cov(sentences["live"].T)
    spread += _NUISANCE_VARIANCE * np.eye(len(origin))
    return np.pad(np.linalg.solve(spread, directions.T).T, [(0, 0), (0, live.shape[1] - len(origin))])


def _learnt(features: Floats, is_attack: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    scale = features.std(0) + 1e-9
    regression = LogisticRegression(alpha=_REGULARISATION, class_weight="balanced", max_iter=1000)
    weights: Floats = regression.fit((features - features.mean(0)) / scale, is_attack).coef_ / scale
    return weights
