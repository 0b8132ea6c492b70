"""The natural logarithm."""

import numpy as np

from ._unary import _Unary


class Log(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.log(x)
