"""not x."""

import numpy as np

from ._unary import _Unary


class LogicalNot(_Unary):
    dtypes = ("bool",)

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return ~x
