"""The integer x / y, rounded down, with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise


class ElementwiseFloordiv(_Elementwise):
    dtypes = ("int32", "int64")

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x // self.lined_up(y, x)
