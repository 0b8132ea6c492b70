"""The nearest integer; halves go to the even one."""

import numpy as np

from ._unary import _Unary


class Round(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.rint(x)
