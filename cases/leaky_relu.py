"""x where it is positive, else alpha * x."""

import numpy as np

import arena

from ._unary import _Unary


class LeakyRelu(_Unary):
    # Above 1, the common shortcut max(x, alpha * x) is wrong.
    alpha: float = arena.sweep(0.01, 1.5)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.where(x > 0, x, self.alpha * x)
