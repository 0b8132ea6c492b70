"""The index of the first largest value along `axis`, or of the first NaN."""

import numpy as np

from ._reduction import _IndexOfExtreme


class Argmax(_IndexOfExtreme):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.argmax(self.axis, keepdims=self.keepdims)
