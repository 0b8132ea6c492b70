"""The k largest (or smallest) values along `axis`, best first, and their indices."""

import numpy as np

import arena

from ._axes import along, sorted_order
from ._dtypes import FLOATS


class TopK(arena.OpCase):
    """Of equal values the one with the lower index comes first. NaN is the largest value."""

    k: int = 3
    axis: int = -1
    largest: bool = True
    points = [{}, {"k": 2, "axis": 0, "largest": False}]
    outputs = ("Out", "Indices")
    dtypes = FLOATS

    @property
    def sizes(self) -> dict[str, arena.Size]:
        return {"n": arena.Size(min=self.k)}

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis)}

    def baseline(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        best = np.take(sorted_order(x, self.axis, self.largest), range(self.k), self.axis)
        return np.take_along_axis(x, best, self.axis), best
