"""The absolute value."""

import numpy as np

from ._unary import _Unary


class Abs(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.abs(x)
