"""The gradient of relu: the upstream gradient where x is positive, else 0."""

import numpy as np

from ._unary import _ActivationGrad
from .relu import Relu


class ReluGrad(_ActivationGrad):
    forward = Relu

    def baseline(self, x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
        # As a product, so that a kernel may select or multiply: 0 * NaN is left unjudged.
        return out_grad * (x > 0)
