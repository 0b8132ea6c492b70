"""Each matrix with zeros above `diagonal`, which counts upwards from the main one."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Tril(arena.OpCase):
    inputs = {"X": "*batch m n"}
    diagonal: int = arena.sweep(0, -2)
    dtypes = FLOATS

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.tril(x, self.diagonal)
