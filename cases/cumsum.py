"""Running sums along `axis`: without the element itself if `exclusive`, backwards if `reverse`."""

import numpy as np

import arena

from ._axes import along
from ._dtypes import FLOATS


class Cumsum(arena.OpCase):
    axis: int = -1
    exclusive: bool = False
    reverse: bool = False
    points = [
        {},
        {"axis": 0, "exclusive": True},
        {"axis": -2, "reverse": True},
        {"exclusive": True, "reverse": True},
    ]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        step = -1 if self.reverse else 1
        terms = np.moveaxis(x, self.axis, 0)[::step]
        if self.exclusive:
            terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]])
        return np.moveaxis(terms.cumsum(0)[::step], 0, self.axis)
