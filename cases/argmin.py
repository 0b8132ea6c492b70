"""The index of the first smallest value along `axis`, or of the first NaN."""

import numpy as np

from ._reduction import _IndexOfExtreme


class Argmin(_IndexOfExtreme):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.argmin(self.axis, keepdims=self.keepdims)
