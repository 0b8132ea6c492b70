"""The gradient of square: 2 x times the upstream gradient."""

import numpy as np

from ._unary import _ActivationGrad
from .square import Square


class SquareGrad(_ActivationGrad):
    forward = Square

    def baseline(self, x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
        return 2 * x * out_grad
