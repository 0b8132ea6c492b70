"""What reductions have in common."""

import arena

from ._axes import along, with_axes
from ._dtypes import FLOATS


class _Reduction(arena.OpCase):
    axes: tuple[int, ...] = (-1,)
    keepdims: bool = False
    points = [{}, {"axes": (0, 2), "keepdims": True}]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": with_axes(self.axes)}


class _IndexOfExtreme(arena.OpCase):
    axis: int = -1
    keepdims: bool = False
    points = [{}, {"axis": 1, "keepdims": True}]
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": along(self.axis)}
