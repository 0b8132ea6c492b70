"""X @ ((W - Zeros) * Scales), per `group_size` rows of W; a byte holds two rows, low bits first."""

import numpy as np

import arena

from ._models import _Layer
from ._quantised import PRODUCT_SIZES, scales


class Int4Matmul(_Layer):
    group_size: int = arena.sweep(32, 128)

    dtypes = ("float16", "bfloat16")
    inputs = {
        "X": "m k",
        "W": arena.Input("k//2 n", dtype="uint8"),
        "Scales": scales("k//{group_size} n", dtype=None),
        "Zeros": arena.Input("k//{group_size} n", dtype="uint8", range=(0, 15)),
    }
    sizes = PRODUCT_SIZES | {"k": arena.Size(default=256, realistic=4096)}

    def baseline(
        self, x: np.ndarray, packed: np.ndarray, scales: np.ndarray, zeros: np.ndarray
    ) -> np.ndarray:
        w = np.stack([packed % 16, packed // 16], 1).reshape(x.shape[1], packed.shape[1])
        scales, zeros = (np.repeat(array, self.group_size, 0) for array in (scales, zeros))
        return x @ ((w.astype(np.int64) - zeros) * scales)
