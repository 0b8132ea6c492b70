"""clip(x, 0, 6)."""

import numpy as np

from ._unary import _Unary


class Relu6(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, 0, 6)
