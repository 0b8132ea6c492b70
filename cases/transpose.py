"""x with its axes permuted: axis i of the result is axis `perm[i]` of x."""

import numpy as np

import arena

from ._dtypes import FLOATS


class Transpose(arena.OpCase):
    perm: tuple[int, ...] = arena.sweep((1, 0), (1, 2, 0), (0, 2, 1, 3))
    dtypes = FLOATS

    def input_specs(self) -> dict[str, str]:
        return {"X": " ".join(f"d{axis}" for axis in range(len(self.perm)))}

    def baseline(self, x: np.ndarray) -> np.ndarray:
        return x.transpose(self.perm)
