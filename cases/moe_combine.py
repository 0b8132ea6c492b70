"""Each token's weighted sum of the rows of X that its experts produced."""

import numpy as np

import arena

from ._models import _Layer


class MoeCombine(_Layer):
    inputs = {
        "X": "r n",
        "Rows": arena.Input("t k", dtype="int32", index_of="r"),
        "Weights": arena.Input("t k", dtype="float32", range=(0, 1)),
    }
    sizes = {
        "r": arena.Size(min=1, realistic=1024),
        "n": arena.Size(realistic=4096),
        "t": arena.Size(realistic=128),
        "k": arena.Size(min=1, max=16, realistic=8),
    }

    def baseline(self, x: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (x[rows] * weights[..., None]).sum(1)
