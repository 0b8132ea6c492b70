"""The maximum or mean of each window of NCHW images. `exclusive` means ignore the padding."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import arena

from ._models import _Layer


class Pool2d(_Layer):
    pooling_type: Literal["max", "avg"]
    ksize: tuple[int, int] = (3, 2)
    strides: tuple[int, int] = (2, 3)
    paddings: tuple[int, int] = (1, 1)
    ceil_mode: bool = False
    exclusive: bool = True

    points = [
        {"pooling_type": "max", "ceil_mode": True},
        {"pooling_type": "max", "ksize": (2, 3), "strides": (2, 1), "paddings": (0, 1)},
        {"pooling_type": "avg", "ksize": (3, 3), "strides": (1, 2)},
        {"pooling_type": "avg", "ceil_mode": True, "exclusive": False},
    ]
    dtypes = ("float32", "float16")
    inputs = {"X": "n c h w"}
    sizes = {
        "n": arena.Size(default=2),
        "h": arena.Size(min=1, default=6, realistic=112),
        "w": arena.Size(min=1, default=7, realistic=112),
    }

    def baseline(self, x: np.ndarray) -> np.ndarray:
        if self.pooling_type == "max":
            return self.windows(x, -np.inf, -np.inf).max((4, 5))
        counted = self.windows(np.ones((1, 1, *x.shape[2:])), 0 if self.exclusive else 1, 0)
        return self.windows(x, 0, 0).sum((4, 5)) / counted.sum((4, 5))

    def windows(self, x: np.ndarray, padding: float, overhang: float) -> np.ndarray:
        """With `ceil_mode` a window may hang over the padding, but none starts after the image."""
        (h, w), (sh, sw), (ph, pw) = x.shape[2:], self.strides, self.paddings
        arena.assume(h + 2 * ph >= self.ksize[0] and w + 2 * pw >= self.ksize[1])
        x = np.pad(x, [(0, 0), (0, 0), (ph, ph), (pw, pw)], constant_values=padding)
        if self.ceil_mode:
            x = np.pad(x, [(0, 0), (0, 0), (0, sh - 1), (0, sw - 1)], constant_values=overhang)
        windows = sliding_window_view(x, self.ksize, (2, 3))
        return windows[:, :, : h + ph : sh, : w + pw : sw]
