"""Percentiles by sorting: on small arrays several times faster than NumPy's, which also import `numpy.ma`."""

import numpy as np

from bonaface.arrays import Floats


def percentile(values: Floats, percent: float) -> Floats:
    """As `np.percentile` along the first axis."""
    ordered = np.sort(values.astype(np.float32, copy=False), axis=0)
    place, rest = divmod((len(ordered) - 1) * percent / 100, 1)
    low, high = ordered[int(place)], ordered[int(place) + (rest > 0)]
    return np.asarray(low + (high - low) * np.float64(rest))
