"""Saved classifiers: plain arrays or ONNX, turned into a function from features to a margin."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.appearance.one_class import anomaly
from bonaface.detectors.baselines.demorphing import Demorpher
from bonaface.detectors.baselines.denoiser import DENOISER_FILE
from bonaface.face import Framing, Portrait, align
from bonaface.models.packing import ARRAYS_FILE, Arrays, unpack
from bonaface.models.runtime import OnnxModel

Classifier = Literal[
    "linear-svm", "rbf-svm", "one-class-svm", "autoencoder", "procrc", "network", "demorpher"
]
type Margin = Callable[[Floats], float]
"""From one photo's features to a number that is higher for an attack."""

NETWORK_FILE = "network.onnx"
BACKBONE_FILES = ("first.onnx", "second.onnx")
STATE_FILE, ARCHITECTURE_FILE = "state.npz", "architecture.txt"
"""The same network as arrays, from which `bonaface explain` rebuilds it in PyTorch."""
WEIGHTS_FILES = (ARRAYS_FILE, NETWORK_FILE, *BACKBONE_FILES, STATE_FILE, ARCHITECTURE_FILE, DENOISER_FILE)

NETWORK_VIEW = Framing(224, 224, eye_distance=88, eye_height=80)


def network_view(portrait: Portrait) -> Pixels:
    return align(portrait, NETWORK_VIEW).pixels


def as_batch(*views: Pixels) -> Floats:
    """Channels first, from 0 to 255: each network holds its own normalisation."""
    return np.ascontiguousarray(np.stack(views).transpose(0, 3, 1, 2), np.float32)


def open_classifier(kind: Classifier, read: Callable[[str], bytes]) -> Margin:
    """Open a classifier whose files `read` returns by name."""
    if kind == "network":
        return Network(read(NETWORK_FILE))
    if kind == "demorpher":
        return Demorpher(read(NETWORK_FILE))
    arrays = unpack(read(ARRAYS_FILE))
    if kind == "procrc":
        networks = [OnnxModel(read(name), name) for name in BACKBONE_FILES]
        return lambda view: procrc_margin(arrays, joined_features(networks, view))
    return partial(_MARGINS[kind], arrays)


class Network:
    def __init__(self, content: bytes) -> None:
        self._model = OnnxModel(content, NETWORK_FILE)

    def __call__(self, view: Pixels) -> float:
        return float(self.margins(view).mean())

    def margins(self, view: Pixels) -> Floats:
        """A coarse map whose mean is the margin: Grad-CAM before its negative part is cut off."""
        margins: Floats = self._model(as_batch(view))[0][0]
        return margins


def joined_features(networks: list[OnnxModel], view: Pixels) -> Floats:
    """Each network's pooled features at unit length, so that neither outweighs the other."""
    return np.concatenate([unit_length(network(as_batch(view))[0][0]) for network in networks])


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def procrc_margin(arrays: Arrays, features: Floats) -> float:
    direction = unit_length(features - arrays["mean"])
    return float(direction @ arrays["form"] @ direction)


def _linear_margin(arrays: Arrays, features: Floats) -> float:
    return float(features @ arrays["weights"] + arrays["offset"])


def _rbf_margin(arrays: Arrays, features: Floats) -> float:
    distances = np.square((features - arrays["mean"]) / arrays["scale"] - arrays["vectors"]).sum(1)
    return float(np.exp(-distances) @ arrays["weights"] + arrays["offset"])


def _anomaly_margin(arrays: Arrays, features: Floats) -> float:
    return float(anomaly(arrays, features))


_MARGINS = {
    "linear-svm": _linear_margin,
    "rbf-svm": _rbf_margin,
    "one-class-svm": _anomaly_margin,
    "autoencoder": _anomaly_margin,
}
