"""exp(x) - 1, accurate near 0."""

import numpy as np

from ._unary import _Unary


class Expm1(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.expm1(x)
