"""scale * x + bias, or scale * (x + bias)."""

import numpy as np

from ._unary import _Unary


class Scale(_Unary):
    scale: float = -1.7
    bias: float = 0.3
    bias_after_scale: bool = True
    points = [{}, {"scale": 0.6, "bias": -2.1, "bias_after_scale": False}]

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return self.scale * x + self.bias if self.bias_after_scale else self.scale * (x + self.bias)
