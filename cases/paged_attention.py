"""One query per sequence attends to the first Lengths[i] tokens of the cache's pages Pages[i]."""

import numpy as np

import arena

from ._attention import HEADS, _Attention


def _lengths(rng: np.random.Generator, shape: tuple[int], sizes: dict[str, int]) -> np.ndarray:
    capacity = sizes["p"] * sizes["slots"]
    return np.where(rng.random(shape) < 0.2, capacity, rng.integers(1, capacity + 1, shape))


class PagedAttention(_Attention):
    scale: float = arena.sweep(0.125, 0.3)

    dtypes = ("float32", "bfloat16")
    inputs = {
        "Q": "b h*g d",
        "KCache": "pages slots h d",
        "VCache": "pages slots h d",
        "Pages": arena.Input("b p", dtype="int32", index_of="pages"),
        "Lengths": arena.Input("b", dtype="int32", make=_lengths),
    }
    sizes = HEADS | {
        "b": arena.Size(min=1, max=9, default=3),
        "pages": arena.Size(min=1, default=7, realistic=512),
        "slots": arena.Size(min=1, max=64, default=16),
        "p": arena.Size(min=1, default=3, realistic=256),
    }

    def baseline(
        self, q: np.ndarray, k: np.ndarray, v: np.ndarray, pages: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        def tokens(cache: np.ndarray, i: int) -> np.ndarray:
            return cache[pages[i]].reshape(-1, *cache.shape[2:])[: lengths[i]].swapaxes(0, 1)

        rows = [
            self.attend(q[i, :, None], tokens(k, i), tokens(v, i), False) for i in range(len(q))
        ]
        return np.stack(rows)[:, :, 0]
