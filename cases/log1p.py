"""log(1 + x), accurate near 0."""

import numpy as np

from ._unary import _Unary


class Log1p(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.log1p(x)
