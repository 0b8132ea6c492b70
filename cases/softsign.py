"""x / (1 + |x|)."""

import numpy as np

from ._unary import _Unary


class Softsign(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x / (1 + np.abs(x))
