"""The square root."""

import numpy as np

from ._unary import _Unary


class Sqrt(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(x)
