"""x times the normal distribution function of x, exact or in its tanh form."""

import math

import numpy as np

import arena

from ._unary import _Unary


class Gelu(_Unary):
    approximate: bool = arena.sweep(False, True)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        if self.approximate:
            return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        return x / 2 * (1 + arena.elementwise(math.erf)(x / math.sqrt(2)))
