"""x, repeated `expand_times` times along each axis."""

import numpy as np

import arena

from ._dtypes import FLOATS
from ._paddle import _PaddlePoints, counting


class Expand(arena.OpCase):
    expand_times: tuple[int, ...] = arena.sweep((3,), (2, 1, 3))
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": " ".join(f"d{axis}" for axis in range(len(self.expand_times)))}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.tile(x, self.expand_times)


class PaddleExpand(_PaddlePoints):
    operator = Expand
    dims: tuple[int, ...]
    expand_times: tuple[int, ...]
    points = [
        {"dims": (3, 2, 4), "expand_times": (2, 3, 1)},
        {"dims": (3, 2, 4), "expand_times": (2, 2, 2)},
        {"dims": (3, 2, 4), "expand_times": (3, 1, 2)},
        {"dims": (2, 3, 2, 4), "expand_times": (2, 3, 1, 4)},
        {"dims": (2, 3, 2, 4), "expand_times": (2, 2, 2, 2)},
        {"dims": (2, 3, 2, 4), "expand_times": (3, 1, 2, 1)},
    ]
    abs_error = {"float32": 2e-5}

    def prepare_data(self, scope: arena.Scope) -> None:
        scope["X"] = counting(self.dims)
