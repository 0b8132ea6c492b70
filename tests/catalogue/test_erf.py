"""The NumPy kernels' error function is accurate to a few float32 roundings."""

import numpy as np
from scipy import special

from arena.ops.cpu import _erf

SIZES = np.concatenate([np.geomspace(1e-30, 1, 5000), np.linspace(0, 12, 50000), [1e30, np.inf]])
X = np.float32(np.concatenate([SIZES, -SIZES, [np.nan]]))


def test_erf_and_erfc_agree_with_scipy():
    with np.errstate(all="ignore"):
        erf, erfc = _erf.erf(X), _erf.erfc(X)
    assert erf.dtype == erfc.dtype == np.float32
    np.testing.assert_allclose(erf, special.erf(np.float64(X)), rtol=4 * 2.0**-24)
    np.testing.assert_allclose(erfc, special.erfc(np.float64(X)), rtol=1e-5, atol=1e-37)
