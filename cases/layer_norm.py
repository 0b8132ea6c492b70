"""Each row of X brought to mean 0 and variance 1, times Scale, plus Bias."""

import numpy as np

import arena

from ._models import _Layer, standardised


class LayerNorm(_Layer):
    epsilon: float = arena.sweep(1e-5, 1e-2)

    inputs = {"X": "*batch n", "Scale": "n", "Bias": "n"}
    sizes = {"n": arena.Size(min=1, realistic=4096)}

    def baseline(self, x: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return standardised(x, -1, self.epsilon) * scale + bias
