"""What operators on two tensors, element by element, have in common."""

from typing import ClassVar

import numpy as np

import arena

from ._dtypes import FLOATS
from ._paddle import _PaddlePoints, counting


class _Elementwise(arena.OpCase):
    """`axis` is where a Y of lower rank lines up with X; -1 is NumPy's broadcasting."""

    axis: int = arena.sweep(-1, 0, 1)
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        if self.axis == -1:
            return {"X": "#*dims", "Y": "#*dims"}
        outer = "".join(f"outer{i} " for i in range(self.axis))
        return {"X": f"{outer}m n *inner", "Y": "#m #n"}

    def lined_up(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        if self.axis == -1 or y.ndim >= x.ndim:
            return y
        return y.reshape(*y.shape, *[1] * (x.ndim - self.axis - y.ndim))


class _PaddleElementwise(_PaddlePoints):
    dims: tuple[int, ...] = (1, 2, 3, 4)
    axis: int = arena.sweep(-1, 0, 1, 3)
    y_start: ClassVar[int] = 0
    abs_error = {"float32": 2e-5}

    def prepare_data(self, scope: arena.Scope) -> None:
        scope["X"] = 1.1 * counting(self.dims)
        scope["Y"] = 1.1 * counting(self.dims, self.y_start)


class _Comparison(arena.OpCase):
    inputs = {"X": "#*dims", "Y": "#*dims"}
    dtypes = (*FLOATS, "int64")


class _Logic(arena.OpCase):
    inputs = {"X": "#*dims", "Y": "#*dims"}
    dtypes = ("bool",)
