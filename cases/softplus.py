"""log(1 + exp(beta * x)) / beta, without overflow."""

import numpy as np

import arena

from ._unary import _Unary


class Softplus(_Unary):
    beta: float = arena.sweep(1.0, 2.5)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, self.beta * x) / self.beta
