"""x + y, with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise, _PaddleElementwise
from ._dtypes import FLOATS


class ElementwiseAdd(_Elementwise):
    dtypes = (*FLOATS, "float64", "int32")

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x + self.lined_up(y, x)


class PaddleElementwiseAdd(_PaddleElementwise):
    operator = ElementwiseAdd
