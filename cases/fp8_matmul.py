"""The product of two float8 matrices, times scales for its rows and columns, or one for all."""

import numpy as np

import arena

from ._quantised import FLOAT8, PRODUCT_SIZES, _Converting, scales


class Fp8Matmul(_Converting):
    to: str = arena.sweep("bfloat16", "float32")

    dtypes = FLOAT8
    inputs = {"X": "m k", "Y": "k n", "ScaleX": scales("#m"), "ScaleY": scales("#n")}
    sizes = PRODUCT_SIZES

    def baseline(
        self, x: np.ndarray, y: np.ndarray, scale_x: np.ndarray, scale_y: np.ndarray
    ) -> np.ndarray:
        return x @ y * scale_x[:, None] * scale_y
