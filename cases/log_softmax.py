"""The logarithm of the softmax of X along `axis`."""

import numpy as np

import arena

from ._models import _Layer, below_peak


class LogSoftmax(_Layer):
    axis: int = arena.sweep(-1, 0)

    inputs = {"X": "*batch n"}
    sizes = {"n": arena.Size(realistic=128_000)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        arena.assume(x.shape[self.axis] > 0)  # there is no distribution over nothing
        x = below_peak(x, self.axis)
        return x - np.log(np.exp(x).sum(self.axis, keepdims=True))
