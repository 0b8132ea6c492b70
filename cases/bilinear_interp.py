"""X resized by linear interpolation along both axes, between the centres of its pixels."""

import numpy as np

from ._interpolation import _Interpolation


class BilinearInterp(_Interpolation):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        height, width = self.out_size
        return self.resized(self.resized(x, width).mT, height).mT

    def resized(self, x: np.ndarray, count: int) -> np.ndarray:
        i, length = np.arange(count), x.shape[-1]
        if self.align_corners:
            at = i * (length - 1) / (count - 1)
        else:
            at = np.maximum((i + 0.5) * length / count - 0.5, 0)
        left = at.astype(int)
        right, share = np.minimum(left + 1, length - 1), at - left
        # As three terms, the budget covers both a + t (b - a) and (1 - t) a + t b.
        terms = x[..., np.stack([left, right, left])]
        return np.einsum("nchti,ti->nchi", terms, np.stack([np.ones(count), share, -share]))
