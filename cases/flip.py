"""x in reverse order along each of `axes`."""

import numpy as np

import arena

from ._axes import with_axes
from ._dtypes import FLOATS


class Flip(arena.OpCase):
    axes: tuple[int, ...] = arena.sweep((-1,), (0, 2))
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": with_axes(self.axes)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.flip(x, self.axes)
