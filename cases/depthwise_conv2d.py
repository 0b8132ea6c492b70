"""A convolution in which each channel has its own filters: `o` of them, next to each other."""

import numpy as np

from ._convolution import IMAGE, _Convolution


class DepthwiseConv2d(_Convolution):
    points = [{"paddings": (1, 1)}, {"strides": (2, 3), "paddings": (2, 0), "dilations": (2, 1)}]
    inputs = {"Input": "n c " + IMAGE, "Filter": "c*o 1 kh kw", "Bias": "c*o"}

    def baseline(self, x: np.ndarray, filters: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return self.convolve(x, filters, bias, groups=x.shape[1])
