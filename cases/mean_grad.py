"""The gradient of mean: an equal share of the upstream gradient for each element."""

import numpy as np

import arena

from ._dtypes import FLOATS
from ._paddle import _PaddlePoints


class MeanGrad(arena.OpCase):
    inputs = {"X": "*dims", "Out@GRAD": "1"}
    outputs = ("X@GRAD",)
    dtypes = FLOATS

    def baseline(self, x: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
        arena.assume(x.size > 0)
        return np.broadcast_to(out_grad[0], x.shape) / x.size


class PaddleMeanGrad(_PaddlePoints):
    operator = MeanGrad
    dims: tuple[int, ...] = arena.sweep((5,), (4, 5), (3, 4, 5), (2, 3, 4, 5))
    abs_error = {"float32": 2e-5}

    def prepare_data(self, scope: arena.Scope) -> None:
        scope["X"] = self.rng.uniform(-1, 1, self.dims)
        scope["Out@GRAD"] = self.rng.uniform(-1, 1, 1)
