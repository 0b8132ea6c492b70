"""-1, 0 or 1, by the sign of x; NaN stays NaN."""

import numpy as np

from ._unary import _Unary


class Sign(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.sign(x)
