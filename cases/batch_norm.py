"""(X - Mean) / sqrt(Variance + epsilon) * Scale + Bias for each channel, as in inference."""

import numpy as np

import arena

from ._models import _Layer


class BatchNorm(_Layer):
    epsilon: float = arena.sweep(1e-5, 1e-2)

    inputs = {
        "X": "n c *space",
        "Scale": "c",
        "Bias": "c",
        "Mean": "c",
        "Variance": arena.Input("c", range=(0, 1e4)),
    }
    sizes = {"*space": arena.Size(max=3), "c": arena.Size(realistic=2048)}

    def baseline(self, x: np.ndarray, *channels: np.ndarray) -> np.ndarray:
        scale, bias, mean, variance = (c.reshape(c.shape + (1,) * (x.ndim - 2)) for c in channels)
        # Folded, as most kernels have it. Its budget also covers those that subtract first.
        gain = scale / np.sqrt(variance + self.epsilon)
        return x * gain + (bias - mean * gain)
