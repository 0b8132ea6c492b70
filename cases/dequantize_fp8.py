"""The float8 X times Scale, in the dtype `to`."""

from typing import Any

import numpy as np

from ._quantised import FLOAT8, _Converting, _Scaled, scales


class DequantizeFp8(_Converting, _Scaled):
    points = [
        {"axis": None, "to": "float32"},
        {"axis": 0, "to": "bfloat16"},
        {"axis": 1, "to": "float16"},
    ]
    dtypes = FLOAT8

    def input_specs(self) -> dict[str, Any]:
        return {"X": "m n", "Scale": scales(self.channels)}

    def baseline(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return x * self.aligned(scale)
