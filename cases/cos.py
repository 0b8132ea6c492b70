"""The cosine of x, in radians."""

import numpy as np

from ._unary import _Unary


class Cos(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.cos(x)
