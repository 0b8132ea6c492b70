"""exp(X) over its sum along `axis`."""

import numpy as np

import arena

from ._models import _Layer, softmax


class Softmax(_Layer):
    axis: int = arena.sweep(-1, 0)

    inputs = {"X": "*batch n"}
    sizes = {"n": arena.Size(realistic=128_000)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return softmax(x, self.axis)
