"""x where the condition holds, else y, with broadcasting."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Where(arena.OpCase):
    inputs = {"Condition": arena.Input("#*dims", dtype="bool"), "X": "#*dims", "Y": "#*dims"}
    dtypes = (*FLOATS, "int64")

    def baseline(self, condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(condition, x, y)
