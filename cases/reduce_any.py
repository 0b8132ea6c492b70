"""Whether any value over `axes` is true."""

import numpy as np

from ._reduction import _Reduction


class ReduceAny(_Reduction):
    dtypes = ("bool",)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.any(x, self.axes, keepdims=self.keepdims)
