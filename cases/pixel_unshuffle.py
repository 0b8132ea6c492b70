"""Each square of `factor`**2 pixels of X becomes a run of channels of one pixel."""

import numpy as np

import arena

from ._models import _Layer


class PixelUnshuffle(_Layer):
    factor: int = arena.sweep(2, 3)

    dtypes = ("float32", "float16")
    inputs = {"X": "n c h*{factor} w*{factor}"}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        (n, c, h, w), r = x.shape, self.factor
        squares = x.reshape(n, c, h // r, r, w // r, r).transpose(0, 1, 3, 5, 2, 4)
        return squares.reshape(n, c * r * r, h // r, w // r)
