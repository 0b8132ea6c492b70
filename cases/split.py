"""x cut along `axis` into `num` equal parts, or into parts of the lengths in `sections`."""

import numpy as np

import arena

from ._axes import along
from ._dtypes import FLOATS


class Split(arena.OpCase):
    axis: int = -1
    num: int = 0
    sections: tuple[int, ...] = ()
    points = [{"num": 3}, {"axis": 1, "sections": (2, 1, 4)}, {"sections": (5, 3)}]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis, f"{self.num}*n" if self.num else str(sum(self.sections)))}

    def baseline(self, x: np.ndarray) -> list[np.ndarray]:
        return np.split(x, self.num or np.cumsum(self.sections)[:-1], self.axis)
