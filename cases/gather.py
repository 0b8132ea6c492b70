"""The slices of x along `axis` that a list of indices names."""

import numpy as np

import arena

from ._axes import along
from ._dtypes import FLOATS


class Gather(arena.OpCase):
    axis: int = arena.sweep(0, -1)
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str | arena.Input]:
        return {"X": along(self.axis), "Index": arena.Input("k", index_of="n")}

    def baseline(self, x: np.ndarray, index: np.ndarray) -> np.ndarray:
        return np.take(x, index, self.axis)
