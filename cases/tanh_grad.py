"""The gradient of tanh: (1 - out^2) times the upstream gradient."""

import numpy as np

import arena

from ._unary import _ActivationGrad
from .tanh import Tanh


class TanhGrad(_ActivationGrad):
    forward = Tanh

    def baseline(self, x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
        # Out has been rounded. A kernel may use it as it is, or work from X.
        return arena.between(*((1 - y * y) * out_grad for y in (out, np.tanh(x))))
