"""The smallest integer that is not below x."""

import numpy as np

from ._unary import _Unary


class Ceil(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.ceil(x)
