"""What operators on one tensor, element by element, have in common."""

from typing import ClassVar

import numpy as np

import arena

from ._dtypes import FLOATS
from ._paddle import _PaddlePoints


class _Unary(arena.OpCase):
    inputs: ClassVar[dict[str, str | arena.Input]] = {"X": "*dims"}
    dtypes = FLOATS


class _PaddleActivation(_PaddlePoints):
    n: int = arena.sweep(2, 1)
    c: int = arena.sweep(2, 9)
    h: int = arena.sweep(2, 1)
    w: int = arena.sweep(2, 10)
    delta = 1e-3
    max_grad_delta = 5e-3

    def prepare_data(self, scope: arena.Scope) -> None:
        # Well clear of 0, so that no finite difference straddles the corner of relu.
        sizes = self.rng.uniform(0.02, 0.98, (self.n, self.c, self.h, self.w))
        sizes.flat[::3] *= -1
        scope["X"] = sizes


class _ActivationGrad(arena.OpCase):
    """A backward kernel that is given the forward result, and any upstream gradient."""

    forward: ClassVar[type[_Unary]]
    inputs = dict.fromkeys(("X", "Out", "Out@GRAD"), "*dims")
    outputs = ("X@GRAD",)
    dtypes = FLOATS

    def prepare_data(self, scope: arena.Scope) -> None:
        x = scope.draw("X", arena.Input("*dims", range=(-np.inf, np.inf)))
        scope["Out"] = self.forward().baseline(x)
        scope.draw("Out@GRAD", "*dims")
