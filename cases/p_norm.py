"""sum(|x|^p)^(1/p) over `axes`."""

import numpy as np

from ._reduction import _Reduction


class PNorm(_Reduction):
    p: float = 2.0
    points = [{}, {"p": 1.0, "axes": (0, 2), "keepdims": True}, {"p": 3.0, "axes": (1,)}]

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return (np.abs(x) ** self.p).sum(self.axes, keepdims=self.keepdims) ** (1 / self.p)
