"""x in the dtype `to`: floats round to nearest even, integers truncate, bool is x != 0."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Cast(arena.OpCase):
    to: str = arena.sweep("bfloat16", "float16", "float32", "int32", "bool")
    dtypes = (*FLOATS, "int32")

    @property
    def out_dtype(self) -> str:
        return self.to

    def input_specs(self) -> dict[str, arena.Input]:
        # What a float beyond an integer type's range becomes differs between processors.
        return {"X": arena.Input("*dims", range=(-2e9, 2e9) if self.to == "int32" else None)}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.astype(self.to if self.to in ("int32", "bool") else np.float64)
