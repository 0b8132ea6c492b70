"""The mean over `axes`."""

import numpy as np

import arena

from ._reduction import _Reduction


class ReduceMean(_Reduction):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        arena.assume(x.size > 0)
        return x.mean(self.axes, keepdims=self.keepdims)
