"""The differential cues. Each gives one number for a pair, which rises with the evidence of a morph.

Their weights are means, covariances and coefficients over many people, and hold nobody's embedding. The SVM
is the exception, so it is fitted only on request and is never shipped.

References: Scherhag et al., "Deep Face Representations for Differential Morphing Attack Detection", 2020;
Damer et al., "Detecting Face Morphing Attacks by Analyzing the Directed Distances of Facial Landmarks
Shifts", 2018.
"""

from collections.abc import Callable

import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.differential.pair import Features
from bonaface.face.matcher import unit
from bonaface.models.packing import Arrays


def distance(_: Arrays, pair: Features) -> Floats:
    """The matcher's own distance: the baseline."""
    return np.asarray(np.log(1 + 1e-9 - pair.similarity))


def demorph(weights: Arrays, pair: Features) -> Floats:
    """How far the document lies from the live face once that face is taken out of it."""
    return _log_size((pair.demorphed_embedding - unit(pair.live_descriptor)) @ weights["basis"])


def embedding(weights: Arrays, pair: Features) -> Floats:
    """A classifier on the difference of the embeddings."""
    return np.asarray(embedding_terms(weights, pair) @ weights["embedding"])


def landmarks(weights: Arrays, pair: Features) -> Floats:
    """Whether the landmarks moved as between a morph and a person, or as between two photos of one."""
    change = pair.shape_change
    return _log_size(change @ weights["genuine_shapes"]) - _log_size(change @ weights["morphed_shapes"])


def network(weights: Arrays, pair: Features) -> Floats:
    """How far from the live face a small network places the second contributor."""
    hidden = np.maximum(network_terms(weights, pair) @ weights["hidden"] + weights["hidden_bias"], 0)
    return _log_size(hidden @ weights["output"] + weights["output_bias"])


def magnitude(_: Arrays, pair: Features) -> Floats:
    """How much shorter the document's descriptor is than the live face's: a blend is less distinct."""
    return np.asarray(_log_size(pair.live_descriptor) - _log_size(pair.document_descriptor))


def texture(weights: Arrays, pair: Features) -> Floats:
    """A classifier on how the matcher's middle layers differ. What both faces share, such as age, cancels."""
    return np.asarray(pair.texture_change @ weights["texture"])


def svm(weights: Arrays, pair: Features) -> Floats:
    """Scherhag's support vector machine, with a radial kernel, on the difference of the embeddings."""
    change, vectors = embedding_change(pair), weights["support_vectors"]
    squares = np.sum(change**2, axis=-1)[..., None] - 2 * change @ vectors.T + np.sum(vectors**2, axis=-1)
    return np.asarray(np.exp(-weights["gamma"] * squares) @ weights["svm"])


CUES: dict[str, Callable[[Arrays, Features], Floats]] = {
    cue.__name__: cue for cue in (distance, embedding, demorph, landmarks, network, magnitude, texture, svm)
}
OPTIONAL_CUES = ("texture", "svm")
"""A fit has one of these only if it has weights of that name."""


def embedding_change(pair: Features) -> Floats:
    return np.asarray(unit(pair.document_descriptor) - unit(pair.live_descriptor))


def embedding_terms(weights: Arrays, pair: Features) -> Floats:
    """The difference, its size, and how much nearer the average face the document lies, as morphs do."""
    document, live = _whitened(weights, pair)
    sizes = np.stack([_log_size(document - live), _log_size(document) - _log_size(live)], axis=-1)
    # The scales make regularisation weigh on the many directions and spare the two sizes.
    return np.concatenate([0.1 * (document - live), 10 * sizes], axis=-1)


def network_terms(weights: Arrays, pair: Features) -> Floats:
    document, live = _whitened(weights, pair)
    size = _log_size(document - live)[..., None]
    return np.concatenate([document - live, 0.3 * live, 8 * size], axis=-1)


def _whitened(weights: Arrays, pair: Features) -> tuple[Floats, Floats]:
    centre, basis = weights["centre"], weights["basis"]
    return (unit(pair.document_descriptor) - centre) @ basis, (unit(pair.live_descriptor) - centre) @ basis


def _log_size(vectors: Floats) -> Floats:
    return np.asarray(np.log(np.mean(vectors**2, axis=-1) + 1e-12))
