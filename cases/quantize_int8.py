"""X / Scale rounded to nearest even, plus ZeroPoint, saturated to int8."""

from typing import Any

import numpy as np

import arena

from ._quantised import _Scaled, scales


class QuantizeInt8(_Scaled):
    points = [{"axis": None}, {"axis": 0}, {"axis": 1}]
    dtypes = ("float32", "bfloat16")
    out_dtype = "int8"

    def input_specs(self) -> dict[str, Any]:
        zero_point = arena.Input(self.channels, dtype="int8")
        return {"X": "m n", "Scale": scales(self.channels), "ZeroPoint": zero_point}

    def baseline(self, x: np.ndarray, scale: np.ndarray, zero_point: np.ndarray) -> np.ndarray:
        steps = np.rint(x / self.aligned(scale)) + self.aligned(zero_point)
        return np.clip(steps, -128, 127).astype(np.int8)
