"""The error function."""

import math

import numpy as np

import arena

from ._unary import _Unary


class Erf(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return arena.elementwise(math.erf)(x)
