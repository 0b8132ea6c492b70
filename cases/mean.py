"""The mean of all elements, as a tensor of shape (1,)."""

import numpy as np

import arena

from ._dtypes import FLOATS
from ._paddle import _PaddlePoints


class Mean(arena.OpCase):
    inputs = {"X": "*dims"}
    dtypes = FLOATS

    def baseline(self, x: np.ndarray) -> np.ndarray:
        arena.assume(x.size > 0)
        return x.reshape(-1).mean(keepdims=True)


class PaddleMean(_PaddlePoints):
    operator = Mean
    dims: tuple[int, ...] = arena.sweep((5,), (4, 5), (3, 4, 5), (2, 3, 4, 5))
    abs_error = {"float32": 2e-5}

    def prepare_data(self, scope: arena.Scope) -> None:
        scope["X"] = self.rng.uniform(-1, 1, self.dims)
