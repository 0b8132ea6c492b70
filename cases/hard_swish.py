"""x * clip(x + 3, 0, 6) / 6."""

import numpy as np

from ._unary import _Unary


class HardSwish(_Unary):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x * (np.clip(x + 3, 0, 6) / 6)
