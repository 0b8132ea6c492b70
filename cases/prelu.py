"""x where it is positive, else x times a learnt slope for each channel."""

import numpy as np

from ._unary import _Unary


class Prelu(_Unary):
    inputs = {"X": "n c *rest", "Alpha": "#c"}

    def baseline(self, x: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        slopes = alpha.reshape(len(alpha), *[1] * (x.ndim - 2))
        return np.where(x > 0, x, slopes * x)
