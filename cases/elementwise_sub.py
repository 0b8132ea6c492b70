"""x - y, with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise


class ElementwiseSub(_Elementwise):
    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x - self.lined_up(y, x)
