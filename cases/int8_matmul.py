"""The exact product of two int8 matrices, in int32."""

import numpy as np

import arena

from ._quantised import PRODUCT_SIZES


class Int8Matmul(arena.OpCase):
    dtypes = ("int8",)
    out_dtype = "int32"
    inputs = {"X": "m k", "Y": "k n"}
    # One more term of (-128)**2 would overflow.
    sizes = PRODUCT_SIZES | {"k": arena.Size(max=2**17 - 1, realistic=4096)}

    def baseline(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x.astype(np.int64) @ y.astype(np.int64)
