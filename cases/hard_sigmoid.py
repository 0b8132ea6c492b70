"""clip(slope * x + offset, 0, 1)."""

import numpy as np

from ._unary import _Unary


class HardSigmoid(_Unary):
    slope: float = 0.2
    offset: float = 0.5
    points = [{}, {"slope": 0.75, "offset": 0.3}]

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.clip(self.slope * x + self.offset, 0, 1)
