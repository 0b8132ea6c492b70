"""x >= y, with broadcasting."""

import numpy as np

from ._binary import _Comparison


class GreaterEqual(_Comparison):
    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x >= y
