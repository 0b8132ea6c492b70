"""What the quantised operators share."""

from typing import Literal

import numpy as np

import arena

from ._models import _Layer

FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
PRODUCT_SIZES = {
    "m": arena.Size(realistic=64),
    "k": arena.Size(realistic=4096),
    "n": arena.Size(realistic=1024),
}


def scales(shape: str, dtype: str | None = "float32") -> arena.Input:
    return arena.Input(shape, dtype=dtype, range=(2**-9, 2))


class _Converting(_Layer):
    """The output has the dtype `to`."""

    to: str

    @property
    def out_dtype(self) -> str:
        return self.to


class _Scaled(_Layer):
    """X is a matrix, with a scale for each index along `axis`, or with one for all."""

    axis: Literal[0, 1] | None

    sizes = {"m": arena.Size(realistic=512), "n": arena.Size(realistic=4096)}

    @property
    def channels(self) -> str:
        return "1" if self.axis is None else "mn"[self.axis]

    def aligned(self, vector: np.ndarray) -> np.ndarray:
        return vector[:, None] if self.axis == 0 else vector
