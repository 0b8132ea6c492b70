"""x * x."""

import numpy as np

from ._unary import _PaddleActivation, _Unary


class Square(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x * x


class PaddleSquare(_PaddleActivation):
    operator = Square
