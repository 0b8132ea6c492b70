"""Each channel of each image brought to mean 0 and variance 1, times Scale, plus Bias."""

import numpy as np

import arena

from ._models import _Layer, standardised


class InstanceNorm(_Layer):
    epsilon: float = arena.sweep(1e-5, 1e-2)

    inputs = {"X": "n c h w", "Scale": "c", "Bias": "c"}
    sizes = {
        "n": arena.Size(default=2),
        "c": arena.Size(default=4),
        "h": arena.Size(min=1, realistic=256),
        "w": arena.Size(min=1, realistic=256),
    }

    def baseline(self, x: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return standardised(x, (2, 3), self.epsilon) * scale[:, None, None] + bias[:, None, None]
