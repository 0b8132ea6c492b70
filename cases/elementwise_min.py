"""min(x, y), with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise


class ElementwiseMin(_Elementwise):
    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.minimum(x, self.lined_up(y, x))
