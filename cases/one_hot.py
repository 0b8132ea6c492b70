"""For each index, a row of `depth` zeros with a one at that index, in the dtype `to`."""

import numpy as np

import arena


class OneHot(arena.OpCase):
    depth: int = 5
    to: str = "float32"
    points = [{}, {"depth": 131, "to": "int32"}]
    dtypes = ("int64", "int32")

    @property
    def out_dtype(self) -> str:
        return self.to

    def input_specs(self) -> dict[str, arena.Input]:
        return {"X": arena.Input("*dims", range=(0, self.depth - 1))}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return np.eye(self.depth)[x]
