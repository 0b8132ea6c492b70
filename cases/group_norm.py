"""Each group of channels of an image brought to mean 0 and variance 1, times Scale, plus Bias."""

import numpy as np

import arena

from ._models import _Layer, standardised


class GroupNorm(_Layer):
    groups: int
    epsilon: float

    points = [{"groups": 3, "epsilon": 1e-5}, {"groups": 2, "epsilon": 1e-2}]
    inputs = {"X": "n {groups}*c h w", "Scale": "{groups}*c", "Bias": "{groups}*c"}
    sizes = {
        "n": arena.Size(default=2),
        "c": arena.Size(min=1, realistic=10),
        "h": arena.Size(min=1, realistic=64),
        "w": arena.Size(min=1, realistic=64),
    }

    def baseline(self, x: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
        n, channels, h, w = x.shape
        grouped = x.reshape(n, self.groups, channels // self.groups * h * w)
        normal = standardised(grouped, -1, self.epsilon).reshape(x.shape)
        return normal * scale[:, None, None] + bias[:, None, None]
