"""log(sum(exp(x))) over `axes`, without overflow."""

import numpy as np

from ._reduction import _Reduction


class Logsumexp(_Reduction):
    def baseline(self, x: np.ndarray) -> np.ndarray:
        peak = x.max(self.axes, keepdims=True)
        peak = np.where(np.isfinite(peak), peak, 0)
        out = np.log(np.exp(x - peak).sum(self.axes, keepdims=True)) + peak
        return out if self.keepdims else out.squeeze(self.axes)
