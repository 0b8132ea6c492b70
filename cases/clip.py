"""x, limited to the range from min to max."""

import numpy as np

from ._unary import _Unary


class Clip(_Unary):
    min: float = -0.5
    max: float = 0.75
    points = [{}, {"min": 0.1, "max": 20.0}]

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, self.min, self.max)
