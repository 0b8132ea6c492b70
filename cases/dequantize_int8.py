"""(X - ZeroPoint) * Scale, in the dtype `to`."""

from typing import Any

import numpy as np

from ._quantised import _Converting, _Scaled, scales


class DequantizeInt8(_Converting, _Scaled):
    points = [
        {"axis": None, "to": "float32"},
        {"axis": 0, "to": "bfloat16"},
        {"axis": 1, "to": "float16"},
    ]
    dtypes = ("int8",)

    def input_specs(self) -> dict[str, Any]:
        return {"X": "m n", "Scale": scales(self.channels), "ZeroPoint": self.channels}

    def baseline(self, x: np.ndarray, scale: np.ndarray, zero_point: np.ndarray) -> np.ndarray:
        return (x.astype(np.int64) - self.aligned(zero_point)) * self.aligned(scale)
