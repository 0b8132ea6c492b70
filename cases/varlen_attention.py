"""Self-attention within packed sequences: tokens Starts[i] up to Starts[i + 1] are one."""

from itertools import pairwise

import numpy as np

import arena

from ._attention import HEADS, _Attention


def _starts(rng: np.random.Generator, shape: tuple[int], sizes: dict[str, int]) -> np.ndarray:
    return np.sort([0, sizes["t"], *rng.integers(sizes["t"] + 1, size=shape[0] - 2)])


class VarlenAttention(_Attention):
    causal: bool

    points = [{"causal": False, "scale": 0.3}, {"causal": True, "scale": 0.125}]
    dtypes = ("float32", "bfloat16")
    inputs = {
        "Q": "t h*g d",
        "K": "t h d",
        "V": "t h d",
        "Starts": arena.Input("b+1", dtype="int32", make=_starts),
    }
    sizes = HEADS | {
        "t": arena.Size(default=13, realistic=1024),
        "b": arena.Size(min=1, max=9, default=3),
    }

    def baseline(
        self, q: np.ndarray, k: np.ndarray, v: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        q, k, v = (x.swapaxes(0, 1) for x in (q, k, v))
        sequences = [
            self.attend(q[:, start:stop], k[:, start:stop], v[:, start:stop], self.causal)
            for start, stop in pairwise(starts.tolist())
        ]
        return np.concatenate(sequences, 1).swapaxes(0, 1)
