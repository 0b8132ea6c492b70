"""The sum over `axes`."""

import numpy as np

from ._dtypes import FLOATS
from ._reduction import _Reduction


class ReduceSum(_Reduction):
    dtypes = (*FLOATS, "float64")

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.sum(self.axes, keepdims=self.keepdims)
