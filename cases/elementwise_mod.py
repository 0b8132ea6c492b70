"""The remainder of x / y, which has the sign of y, with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise


class ElementwiseMod(_Elementwise):
    dtypes = ("float32", "int32", "int64")

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x % self.lined_up(y, x)
