"""X resized by copying pixel floor(i * in / out); with `align_corners`, the nearest, ties up."""

import numpy as np

from ._interpolation import _Interpolation


class NearestInterp(_Interpolation):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        for axis, count in zip((2, 3), self.out_size, strict=True):
            i, length = np.arange(count), x.shape[axis]
            at = i * (length - 1) / (count - 1) + 0.5 if self.align_corners else i * length / count
            x = x.take(at.astype(int), axis)
        return x
