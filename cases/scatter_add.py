"""x, with row i of the updates added to row index[i]. Repeated indices add up."""

import numpy as np

import arena

from ._dtypes import FLOATS


class ScatterAdd(arena.OpCase):
    inputs = {"X": "n d", "Index": arena.Input("k", index_of="n"), "Updates": "k d"}
    dtypes = FLOATS

    def baseline(self, x: np.ndarray, index: np.ndarray, updates: np.ndarray) -> np.ndarray:
        out = x.copy()
        np.add.at(out, index, updates)
        return out
