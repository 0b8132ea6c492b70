"""x or y, with broadcasting."""

import numpy as np

from ._binary import _Logic


class LogicalOr(_Logic):
    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x | y
