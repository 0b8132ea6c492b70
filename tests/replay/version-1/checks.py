"""A failure of each sort: `arena run checks.py`, and `python checks.py` for the last."""

import kernels
import numpy as np
import pytest

import arena


class Times(arena.OpCase):
    k: int = arena.sweep(3, 0)
    inputs = {"X": "n"}
    sizes = {"n": [3, 17]}

    def baseline(self, x):
        return x * self.k


class Stale(arena.OpCase):
    k: int = arena.sweep(2, 3)
    inputs = {"X": np.ones(3, "float32")}

    def baseline(self, x):
        return x * self.k


@pytest.mark.parametrize("dtype", ["bfloat16"])
def test_call(dtype):
    spec = arena.Input("n", range=(-2, 2))
    arena.check(kernels.assumes_dense, kernels.copy, inputs={"x": spec}, dtypes=[dtype])


if __name__ == "__main__":
    arena.check(lambda x: np.where(np.isnan(x), 0, x), lambda x: x, inputs={"x": "m n"})
