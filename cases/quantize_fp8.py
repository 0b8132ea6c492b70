"""X / Scale in the float8 dtype `to`, saturated to its largest finite value."""

from typing import Any

import numpy as np

import arena

from ._quantised import _Converting, _Scaled, scales

_LARGEST = {"float8_e4m3fn": 448.0, "float8_e5m2": 57344.0}


class QuantizeFp8(_Converting, _Scaled):
    points = [
        {"axis": None, "to": "float8_e4m3fn"},
        {"axis": 0, "to": "float8_e4m3fn"},
        {"axis": 1, "to": "float8_e5m2"},
    ]
    dtypes = ("float32", "bfloat16")

    def input_specs(self) -> dict[str, Any]:
        return {"X": "m n", "Scale": scales(self.channels)}

    def baseline(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        largest = _LARGEST[self.to]
        return arena.round_to(np.clip(x / self.aligned(scale), -largest, largest), self.to)
