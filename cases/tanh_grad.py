"""The gradient of tanh: (1 - out^2) times the upstream gradient."""

import numpy as np

from ._unary import _ActivationGrad
from .tanh import Tanh


class TanhGrad(_ActivationGrad):
    forward = Tanh

    def baseline(self, x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
        return (1 - out * out) * out_grad
