"""What the forms of attention share. Each of `h` key heads serves `g` adjacent query heads."""

import numpy as np

import arena

from ._models import _Layer, softmax

HEADS = {
    "h": arena.Size(min=1, max=32, default=2),
    "g": arena.Size(min=1, max=8, default=3, realistic=4),
    "d": arena.Size(min=1, max=128, default=16, realistic=128),
}


class _Attention(_Layer):
    scale: float

    def attend(self, q: np.ndarray, k: np.ndarray, v: np.ndarray, causal: bool) -> np.ndarray:
        """For operands whose last axes are heads, tokens and features."""
        k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
        scores = q @ k.mT * self.scale
        if causal:
            m, n = scores.shape[-2:]
            scores = np.where(np.tri(m, n, n - m, dtype=bool), scores, -np.inf)
        return softmax(scores) @ v
