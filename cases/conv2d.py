"""The cross-correlation of zero-padded NCHW images with Filter, in `groups` groups, plus Bias."""

import numpy as np

from ._convolution import IMAGE, _Convolution


class Conv2d(_Convolution):
    groups: int = 1

    points = [
        {"paddings": (1, 1)},
        {"strides": (2, 1), "paddings": (0, 1), "dilations": (1, 2), "groups": 2},
        {"strides": (2, 3), "paddings": (2, 0), "dilations": (2, 1)},
    ]
    inputs = {
        "Input": "n {groups}*c " + IMAGE,
        "Filter": "{groups}*o c kh kw",
        "Bias": "{groups}*o",
    }

    def baseline(self, x: np.ndarray, filters: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return self.convolve(x, filters, bias, self.groups)
