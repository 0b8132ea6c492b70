"""e to the power x."""

import numpy as np

from ._unary import _Unary


class Exp(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.exp(x)
