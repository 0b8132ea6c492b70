"""Dropout at inference: `downgrade_in_infer` multiplies by 1 - p, `upscale_in_train` copies."""

from typing import Literal

import numpy as np

import arena

from ._paddle import _PaddlePoints, counting
from ._unary import _Unary

Implementation = Literal["downgrade_in_infer", "upscale_in_train"]


class Dropout(_Unary):
    dropout_prob: float = 0.35
    dropout_implementation: Implementation = arena.sweep("downgrade_in_infer", "upscale_in_train")

    def baseline(self, x: np.ndarray) -> np.ndarray:
        if self.dropout_implementation == "upscale_in_train":
            return x
        # Both p and 1 - p are float32 in this operator.
        return x * arena.round_to(1 - arena.round_to(self.dropout_prob, "float32"), "float32")


class PaddleDropout(_PaddlePoints):
    operator = Dropout
    n: int = arena.sweep(1, 3, 4)
    c: int = arena.sweep(1, 3, 4, 256)
    h: int = arena.sweep(1, 3, 4, 6)
    w: int = arena.sweep(1, 3, 4, 6)
    dropout_prob: float = arena.sweep(0.2, 0.8)
    dropout_implementation: Implementation = arena.sweep("downgrade_in_infer", "upscale_in_train")
    abs_error = {"float32": 1e-5}

    def prepare_data(self, scope: arena.Scope) -> None:
        scope["X"] = counting((self.n, self.c, self.h, self.w))
