"""relu(max(x, y)), with y lined up with x at `axis`."""

from typing import Literal

import numpy as np

from ._binary import _Elementwise, _PaddleElementwise


class FusionElementwiseMaxActivation(_Elementwise):
    act_type: Literal["relu"] = "relu"

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.maximum(np.maximum(x, self.lined_up(y, x)), 0)


class PaddleFusionElementwiseMaxActivation(_PaddleElementwise):
    operator = FusionElementwiseMaxActivation
