"""Each row of X over its root mean square, times Scale."""

import numpy as np

import arena

from ._models import _Layer, over_rms


class RmsNorm(_Layer):
    epsilon: float = arena.sweep(1e-6, 1e-2)

    inputs = {"X": "*batch n", "Scale": "n"}
    sizes = {"n": arena.Size(min=1, realistic=4096)}

    def baseline(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return over_rms(x, self.epsilon) * scale
