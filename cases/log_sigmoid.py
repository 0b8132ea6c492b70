"""log(sigmoid(x)), without overflow."""

import numpy as np

from ._unary import _Unary


class LogSigmoid(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -x)
