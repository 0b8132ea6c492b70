"""x where it is positive, else alpha * (exp(x) - 1)."""

import numpy as np

import arena

from ._unary import _Unary


class Elu(_Unary):
    alpha: float = arena.sweep(1.0, 0.3)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.where(x > 0, x, self.alpha * np.expm1(x))
