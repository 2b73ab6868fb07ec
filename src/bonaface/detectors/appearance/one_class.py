"""Models of genuine captures alone, which flag whatever is unlike them: attacks of unknown kinds.

References: "Unknown presentation attack detection", 2018: a one-class SVM and an autoencoder on colour LBP.
"""

import warnings
from typing import Literal

import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Framing, Portrait, align
from bonaface.models.packing import Arrays
from bonaface.texture import colour_lbp

Method = Literal["one-class-svm", "autoencoder"]

FACE = Framing(96, 96, eye_distance=42, eye_height=30)
_LAYERS = (64, 16, 64)


def colour_texture(portrait: Portrait) -> Floats:
    """The 354 shares of uniform LBP codes in the face's HSV and YCbCr channels."""
    return colour_lbp(align(portrait, FACE).pixels)


def fit(method: Method, features: Floats, *, seed: int = 0) -> Arrays:
    """Learn from one row of features for each genuine capture."""
    mean, spread = features.mean(0), features.std(0)
    # The floor keeps a feature that happened not to vary from outweighing all others.
    scale = spread + 0.5 * spread.mean() + 1e-9
    standard = (features - mean) / scale
    learnt = _fit_svm(standard) if method == "one-class-svm" else _fit_autoencoder(standard, seed)
    return {name: part.astype(np.float32) for name, part in {"mean": mean, "scale": scale, **learnt}.items()}


def anomaly(arrays: Arrays, features: Floats) -> Floats:
    """How strange one capture is, or each row of several, on a logarithmic scale. Higher is stranger."""
    standard = (features - arrays["mean"]) / arrays["scale"]
    error = _distance(arrays, standard) if "vectors" in arrays else _reconstruction_error(arrays, standard)
    strangeness: Floats = np.log(np.maximum(error, 1e-9))
    return strangeness


def _fit_svm(standard: Floats) -> Arrays:
    from sklearn.svm import OneClassSVM

    svm = OneClassSVM(nu=0.1, gamma=1 / standard.shape[1]).fit(standard)
    return {"vectors": svm.support_vectors_, "weights": svm.dual_coef_[0] / svm.dual_coef_.sum()}


def _distance(arrays: Arrays, standard: Floats) -> Floats:
    """The SVM's kernel sum as a distance. It ranks captures alike, but does not vanish far from the data."""
    vectors = arrays["vectors"]
    squares = (
        np.square(standard).sum(-1, keepdims=True) - 2 * standard @ vectors.T + np.square(vectors).sum(1)
    )
    distance: Floats = -np.logaddexp.reduce(np.log(arrays["weights"]) - squares / vectors.shape[1], axis=-1)
    return distance


def _fit_autoencoder(standard: Floats, seed: int) -> Arrays:
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(hidden_layer_sizes=_LAYERS, alpha=0.01, max_iter=120, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # It is stopped before it learns the captures by heart.
        network.fit(standard, standard)
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return {f"layer_{number}": np.vstack(layer) for number, layer in enumerate(layers)}


def _reconstruction_error(arrays: Arrays, standard: Floats) -> Floats:
    values = standard
    for number in range(len(_LAYERS) + 1):
        layer = arrays[f"layer_{number}"]
        values = (np.maximum(values, 0) if number else values) @ layer[:-1] + layer[-1]
    error: Floats = np.square(values - standard).mean(-1)
    return error
