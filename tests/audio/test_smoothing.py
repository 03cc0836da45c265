import numpy as np
import pytest
from scipy import ndimage

from jaxtts.audio.smoothing import gaussian, moving_least, moving_mean


@pytest.mark.parametrize("count", [1, 3, 500])
@pytest.mark.parametrize("reach", [1, 6, 220])
def test_each_filter_is_scipys(count, reach):
    x, size = np.random.RandomState(0).randn(count).astype("f4"), 2 * reach + 1
    np.testing.assert_array_equal(moving_least(x, reach), ndimage.minimum_filter1d(x, size))
    np.testing.assert_allclose(moving_mean(x, reach), ndimage.uniform_filter1d(x, size), atol=1e-6)
    rows, deviation = np.c_[x, -x], reach / 3
    wanted = ndimage.gaussian_filter1d(rows, deviation, axis=0)
    np.testing.assert_allclose(gaussian(rows, deviation), wanted, atol=1e-6)
