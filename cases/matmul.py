"""The matrix product of X and Y, either of them transposed, over batch axes that broadcast."""

import numpy as np

import arena

from ._models import _Layer


class Matmul(_Layer):
    transpose_x: bool = arena.sweep(False, True)
    transpose_y: bool = arena.sweep(False, True)

    sizes = {
        "*batch": arena.Size(default=1, max=3),
        "m": arena.Size(realistic=256),
        "k": arena.Size(realistic=4096),
        "n": arena.Size(realistic=512),
    }

    def input_specs(self) -> dict[str, str]:
        return {
            "X": "*#batch k m" if self.transpose_x else "*#batch m k",
            "Y": "*#batch n k" if self.transpose_y else "*#batch k n",
        }

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (x.mT if self.transpose_x else x) @ (y.mT if self.transpose_y else y)
