"""max(x, y), with y lined up with x at `axis`."""

import numpy as np

from ._binary import _Elementwise, _PaddleElementwise
from ._dtypes import FLOATS


class ElementwiseMax(_Elementwise):
    dtypes = (*FLOATS, "int32")

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.maximum(x, self.lined_up(y, x))


class PaddleElementwiseMax(_PaddleElementwise):
    operator = ElementwiseMax
