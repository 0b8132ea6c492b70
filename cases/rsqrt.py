"""1 / sqrt(x)."""

import numpy as np

from ._unary import _Unary


class Rsqrt(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return 1 / np.sqrt(x)
