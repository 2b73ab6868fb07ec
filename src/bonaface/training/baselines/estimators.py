"""Fitting classifiers with scikit-learn, and keeping nothing of them but arrays."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from bonaface.arrays import Floats
from bonaface.detectors.appearance import one_class
from bonaface.detectors.baselines.classifiers import Classifier, unit_length
from bonaface.models.packing import Arrays

_PENALTY = 10.0
_PROCRC_RIDGE = 1.0
_PROCRC_CLASS_WEIGHT = 0.1


def fit_arrays(kind: Classifier, features: Floats, attack: Floats, seed: int) -> Arrays:
    if kind == "one-class-svm" or kind == "autoencoder":
        return one_class.fit(kind, features[~attack], seed=seed)
    return {"linear-svm": linear_svm, "rbf-svm": rbf_svm}[kind](features, attack, seed)


def linear_svm(features: Floats, attack: Floats, seed: int) -> Arrays:
    mean, scale = _standardisation(features)
    svm = LinearSVC(C=_PENALTY, class_weight="balanced", max_iter=10_000, random_state=seed)
    svm.fit((features - mean) / scale, attack)
    return _unscaled(svm.coef_[0], svm.intercept_[0], mean, scale)


def rbf_svm(features: Floats, attack: Floats, seed: int) -> Arrays:
    mean, scale = _standardisation(features)
    svm = SVC(C=_PENALTY, gamma=1.0, class_weight="balanced", random_state=seed)
    svm.fit((features - mean) / scale, attack)
    return {
        "mean": mean,
        "scale": scale,
        "vectors": svm.support_vectors_.astype(np.float32),
        "weights": svm.dual_coef_[0],
        "offset": svm.intercept_[0],
    }


def ensemble_weights(margins: Floats, attack: Floats) -> Arrays:
    """Least squares with no negative weight: a member that is worse than chance is ignored, not inverted."""
    mean, scale = _standardisation(margins)
    balance = np.where(attack, 0.5 / attack.mean(), 0.5 / (1 - attack.mean()))
    ridge = Ridge(positive=True).fit((margins - mean) / scale, np.where(attack, 2.0, -2.0), balance)
    weights = ridge.coef_ if ridge.coef_.any() else np.ones(len(mean))
    return _unscaled(weights, ridge.intercept_, mean, scale)


def procrc(features: Floats, attack: Floats) -> Arrays:
    """ProCRC (Cai et al. 2016) for two classes, as one quadratic form.

    It writes a sample y as parts u0 + u1, made of each class's training samples by coefficients a, with the
    least |y - u0 - u1|^2 + ridge |a|^2 + class_weight (|u0|^2 + |u1|^2); the larger part wins. Solving for
    the parts rather than for a keeps the cost linear in the number of samples.
    """
    mean = features.mean(0)
    directions = unit_length(features - mean).astype(np.float64)
    identity = np.eye(len(mean))
    scatters = [members.T @ members for members in (directions[~attack], directions[attack])]
    priors = [
        np.linalg.solve(_PROCRC_CLASS_WEIGHT * each + _PROCRC_RIDGE * identity, each) for each in scatters
    ]
    sharing = np.linalg.inv(identity + priors[0] + priors[1])
    genuine, forged = (prior @ sharing for prior in priors)
    form = forged.T @ forged - genuine.T @ genuine
    spread = np.sqrt(np.mean(np.square(((directions @ form) * directions).sum(1)))) or 1.0
    return {"mean": mean, "form": (form / spread).astype(np.float32)}


def _standardisation(features: Floats) -> tuple[Floats, Floats]:
    """Scales that give samples a length near 1 in any dimension, so that one penalty suits every method."""
    scaler = StandardScaler().fit(features)
    return scaler.mean_.astype(np.float32), (scaler.scale_ * np.sqrt(features.shape[1])).astype(np.float32)


def _unscaled(weights: Floats, offset: float, mean: Floats, scale: Floats) -> Arrays:
    return {"weights": weights / scale, "offset": np.asarray(offset - (weights / scale) @ mean)}
