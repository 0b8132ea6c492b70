"""The row of the table W for each id; zeros for `padding_idx`, which is -1 for none."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Embedding(arena.OpCase):
    inputs = {"W": "vocabulary hidden", "Ids": arena.Input("*batch", index_of="vocabulary")}
    padding_idx: int = arena.sweep(-1, 0, 2)
    sizes = {"vocabulary": arena.Size(min=3)}
    dtypes = FLOATS

    def baseline(self, w: np.ndarray, ids: np.ndarray) -> np.ndarray:
        return np.where((ids == self.padding_idx)[..., None], 0, w[ids])
