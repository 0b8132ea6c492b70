"""A list of tensors, joined along `axis`."""

import numpy as np

import arena

from ._axes import along
from ._dtypes import FLOATS


class Concat(arena.OpCase):
    axis: int = arena.sweep(-1, 1)
    dtypes = FLOATS

    def input_specs(self) -> dict[str, list[str]]:
        return {"X": [along(self.axis, length) for length in "abc"]}

    def baseline(self, x: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(x, self.axis)
