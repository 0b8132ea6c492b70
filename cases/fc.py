"""A fully connected layer: Input @ W + Bias, then the activation."""

from typing import Literal

import numpy as np

import arena

from ._models import _Layer


class Fc(_Layer):
    activation: Literal["none", "relu"] = arena.sweep("none", "relu")

    inputs = {"Input": "*batch k", "W": "k n", "Bias": "n"}
    sizes = {"k": arena.Size(realistic=4096), "n": arena.Size(realistic=4096)}

    def baseline(self, x: np.ndarray, w: np.ndarray, bias: np.ndarray) -> np.ndarray:
        out = x @ w + bias
        return np.maximum(out, 0) if self.activation == "relu" else out
