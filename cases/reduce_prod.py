"""The product over `axes`."""

import numpy as np

from ._reduction import _Reduction


class ReduceProd(_Reduction):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.prod(self.axes, keepdims=self.keepdims)
