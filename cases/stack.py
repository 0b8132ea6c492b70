"""A list of tensors of one shape, joined along a new axis."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Stack(arena.OpCase):
    inputs = {"X": ["n *rest"] * 3}
    axis: int = arena.sweep(1, -1)
    dtypes = FLOATS

    def baseline(self, x: list[np.ndarray]) -> np.ndarray:
        return np.stack(x, self.axis)
