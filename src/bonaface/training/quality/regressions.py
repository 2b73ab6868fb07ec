"""The linear models that read a smile, parted lips and a squeezed photo from `shape_features`."""

import csv
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from bonaface.arrays import Floats
from bonaface.face import Portrait, find_portrait
from bonaface.quality.shape import SHAPE_FEATURES, shape_features

# Model-labelled, from the portraits whose lips are closed or nearly so.
_LABELS = Path(__file__).with_name("expressions.csv")
_SURELY_OPEN = 0.2
_SQUEEZED_PHOTOS = 600
# The edges are many and noisy, so regularisation weighs more on them than on the landmarks.
_EDGE_WEIGHT = 0.4


def fit_regressions(paths: Sequence[Path], faces: Sequence[Portrait]) -> dict[str, Floats]:
    """Return each measure's weights, with the bias last. `paths` are the files that `faces` came from."""
    with _LABELS.open(encoding="utf-8") as file:
        labels = {row["photo"]: row["expression"] for row in csv.DictReader(file)}
    labelled = {
        face: label
        for path, face in zip(paths, faces, strict=True)
        if (label := labels.get(f"{path.parent.name}/{path.name}") or _plain_label(face))
    }
    expressions = np.array(list(labelled.values()))
    random = np.random.default_rng(0)
    widths = np.exp(random.uniform(-0.35, 0.35, _SQUEEZED_PHOTOS) * (np.arange(_SQUEEZED_PHOTOS) % 3 > 0))
    squeezed = {
        found: np.log(width)
        for width in widths
        if (found := _at_width(faces[int(random.integers(len(faces)))], width))
    }
    return {
        "expression_neutrality": _fit(LogisticRegression(alpha=10), list(labelled), expressions == "neutral"),
        "mouth_closed": _fit(LogisticRegression(alpha=1 / 0.3), list(labelled), expressions != "open"),
        "distortion": _fit(Ridge(20), list(squeezed), np.array(list(squeezed.values()))),
    }


def _plain_label(face: Portrait) -> str | None:
    return "open" if face.mouth_openness > _SURELY_OPEN else None


def _at_width(face: Portrait, width: float) -> Portrait | None:
    pixels = cv2.resize(
        face.pixels, None, fx=max(width, 1), fy=max(1 / width, 1), interpolation=cv2.INTER_CUBIC
    )
    return find_portrait(pixels, search_turned=False)


def _fit(model: LogisticRegression | Ridge, faces: Sequence[Portrait], truth: Floats) -> Floats:
    features = np.array([shape_features(face) for face in faces])
    centre, spread = features.mean(0), features.std(0)
    spread[SHAPE_FEATURES:] /= _EDGE_WEIGHT
    model.fit((features - centre) / spread, truth)
    weights = model.coef_.ravel() / spread
    return np.append(weights, model.intercept_ - weights @ centre)
