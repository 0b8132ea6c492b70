"""max(x, 0)."""

import numpy as np

from ._unary import _PaddleActivation, _Unary


class Relu(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(x, 0)


class PaddleRelu(_PaddleActivation):
    operator = Relu
