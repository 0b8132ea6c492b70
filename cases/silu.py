"""x * sigmoid(x)."""

import numpy as np

from ._unary import _Unary


class Silu(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x / (1 + np.exp(-x))
