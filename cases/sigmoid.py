"""1 / (1 + exp(-x))."""

import numpy as np

from ._unary import _Unary


class Sigmoid(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-x))
