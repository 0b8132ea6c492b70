"""x moved `shift` places along `axis`; what leaves one end enters at the other."""

import numpy as np

import arena

from ._axes import along
from ._dtypes import FLOATS


class Roll(arena.OpCase):
    shift: int = 2
    axis: int = -1
    points = [{}, {"shift": -9, "axis": 0}]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.roll(x, self.shift, self.axis)
