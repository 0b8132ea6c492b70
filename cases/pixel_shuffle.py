"""Each run of `factor`**2 channels of X becomes a square of pixels in one channel."""

import numpy as np

import arena

from ._models import _Layer


class PixelShuffle(_Layer):
    factor: int = arena.sweep(2, 3)

    dtypes = ("float32", "float16")
    inputs = {"X": "n c*{factor}*{factor} h w"}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        (n, channels, h, w), r = x.shape, self.factor
        squares = x.reshape(n, channels // r**2, r, r, h, w).transpose(0, 1, 4, 2, 5, 3)
        return squares.reshape(n, channels // r**2, h * r, w * r)
