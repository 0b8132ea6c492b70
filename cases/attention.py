"""softmax(Q @ K.T * scale) @ V with grouped queries. If `causal`, queries are the last tokens."""

import numpy as np

import arena

from ._attention import HEADS, _Attention


class Attention(_Attention):
    causal: bool

    points = [{"causal": False, "scale": 0.3}, {"causal": True, "scale": 0.125}]
    sizes = HEADS | {
        "b": arena.Size(default=2, realistic=1),
        "m": arena.Size(realistic=256),
        "n": arena.Size(min=1, realistic=2048),
    }

    def input_specs(self) -> dict[str, str]:
        keys = "b h n+m-1 d" if self.causal else "b h n d"  # the first query sees n keys
        return {"Q": "b h*g m d", "K": keys, "V": keys}

    def baseline(self, q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.attend(q, k, v, self.causal)
