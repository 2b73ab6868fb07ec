"""How often each training photo is drawn, so that no skin tone, sex or source is rare."""

from collections.abc import Sequence

import numpy as np

from bonaface.arrays import Floats
from bonaface.quality.measures import measure
from bonaface.training.corpus import Sitter

_TONE_EDGES = (46, 58, 69)
"""In L*: the four bands of skin lightness."""
# A group's share follows this power of its size. With equal shares, a few faces would be learnt by heart.
_SIZE_POWER = 0.25
_MOST_DRAWN = 6
"""No photo is drawn more than about this many times as often as the average one."""
_ROUNDS = 20


def chances(sitters: Sequence[Sitter]) -> Floats:
    """Return each photo's chance, by raking over the three groupings. Detailed photos count more."""
    tones = np.digitize([measure(each.portrait)["skin_lightness"] for each in sitters], _TONE_EDGES)
    labels = ([each.source for each in sitters], [each.gender for each in sitters], tones)
    groupings = [np.unique(each, return_inverse=True)[1] for each in labels]
    weights = np.array([min(each.portrait.eye_distance, 120) for each in sitters])
    sizes = [np.bincount(groups, weights) ** _SIZE_POWER for groups in groupings]
    for _ in range(_ROUNDS):
        for groups, wanted in zip(groupings, sizes, strict=True):
            weights *= (wanted / wanted.sum() / np.bincount(groups, weights))[groups]
    weights = np.minimum(weights, _MOST_DRAWN * weights.mean())
    return np.asarray(weights / weights.sum())
