"""The hyperbolic tangent."""

import numpy as np

from ._unary import _PaddleActivation, _Unary


class Tanh(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.tanh(x)


class PaddleTanh(_PaddleActivation):
    operator = Tanh
