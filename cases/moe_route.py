"""Each token's `top_k` likeliest experts by softmax, best first, and their probabilities."""

import numpy as np

import arena

from ._models import _Layer, softmax


class MoeRoute(_Layer):
    """Experts that are equally likely, within rounding, may come in any order."""

    top_k: int
    renormalize: bool

    points = [{"top_k": 2, "renormalize": True}, {"top_k": 6, "renormalize": False}]
    inputs = {"Logits": arena.Input("t e", finite=True)}
    outputs = ("Weights", "Experts")
    out_dtype = {"Weights": "float32"}
    sizes = {"t": arena.Size(realistic=4096), "e": arena.Size(min=6, max=512, realistic=256)}

    def baseline(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax(logits)
        weights = -np.sort(-chances)[:, : self.top_k]
        if self.renormalize:
            weights = weights / weights.sum(-1, keepdims=True)
        return weights, np.argsort(-chances, kind="stable")[:, : self.top_k]
