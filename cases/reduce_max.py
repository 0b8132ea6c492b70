"""The largest value over `axes`; NaN if there is one."""

import numpy as np

from ._dtypes import FLOATS
from ._reduction import _Reduction


class ReduceMax(_Reduction):
    dtypes = (*FLOATS, "int32")

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.max(self.axes, keepdims=self.keepdims)
