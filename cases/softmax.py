"""exp(X) over its sum along `axis`."""

import numpy as np

import arena

from ._models import _Layer, softmax


class Softmax(_Layer):
    axis: int = arena.sweep(-1, 0)

    inputs = {"X": "*batch n"}
    sizes = {"n": arena.Size(realistic=128_000)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        arena.assume(x.shape[self.axis] > 0)  # there is no distribution over nothing
        return softmax(x, self.axis)
