"""Whether every value over `axes` is true."""

import numpy as np

from ._reduction import _Reduction


class ReduceAll(_Reduction):
    dtypes = ("bool",)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.all(x, self.axes, keepdims=self.keepdims)
