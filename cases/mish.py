"""x * tanh(softplus(x))."""

import numpy as np

from ._unary import _Unary


class Mish(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x * np.tanh(np.logaddexp(0, x))
