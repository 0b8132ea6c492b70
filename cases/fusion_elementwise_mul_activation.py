"""relu(x * y), with y lined up with x at `axis`."""

from typing import Literal

import numpy as np

from ._binary import _Elementwise, _PaddleElementwise


class FusionElementwiseMulActivation(_Elementwise):
    act_type: Literal["relu"] = "relu"

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.maximum(x * self.lined_up(y, x), 0)


class PaddleFusionElementwiseMulActivation(_PaddleElementwise):
    operator = FusionElementwiseMulActivation
