"""x[start:end:step] on each of `axes`, with Python's rules for negative and excessive bounds."""

import numpy as np

import arena

from ._axes import with_axes
from ._dtypes import FLOATS


class Slice(arena.OpCase):
    axes: tuple[int, ...] = (-1,)
    starts: tuple[int, ...] = (1,)
    ends: tuple[int, ...] = (-1,)
    steps: tuple[int, ...] = (1,)
    points = [
        {},
        {"ends": (100_000,)},
        {"axes": (2, 0), "starts": (-2, 1), "ends": (0, 100), "steps": (-1, 2)},
    ]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": with_axes(self.axes)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        index = [slice(None)] * x.ndim
        for axis, *bounds in zip(self.axes, self.starts, self.ends, self.steps, strict=True):
            index[axis] = slice(*bounds)
        return x[tuple(index)]
