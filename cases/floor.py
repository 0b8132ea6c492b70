"""The largest integer that is not above x."""

import numpy as np

from ._unary import _Unary


class Floor(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.floor(x)
