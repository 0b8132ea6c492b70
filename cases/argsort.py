"""x sorted along `axis`, and where each value came from. It is stable, and NaN is largest."""

import numpy as np

import arena

from ._axes import along, sorted_order
from ._dtypes import FLOATS


class Argsort(arena.OpCase):
    axis: int = -1
    descending: bool = False
    points = [{}, {"axis": 0, "descending": True}]
    outputs = ("Out", "Indices")
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis)}

    def baseline(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = sorted_order(x, self.axis, self.descending)
        return np.take_along_axis(x, order, self.axis), order
