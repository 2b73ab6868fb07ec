import numpy as np
import pytest

from bonaface.quality.order import percentile


@pytest.mark.parametrize("shape", [(1,), (8,), (289, 3), (5000,)])
@pytest.mark.parametrize("percent", [0, 1, 50, 99, 100])
def test_percentiles_are_numpys(shape, percent):
    values = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert percentile(values, percent) == pytest.approx(np.percentile(values, percent, axis=0))
