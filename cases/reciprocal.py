"""1 / x."""

import numpy as np

from ._unary import _Unary


class Reciprocal(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return 1 / x
