"""Pairs of features, adjacent or half a head apart, rotated by the angles at each position."""

import numpy as np

import arena

from ._models import _Layer


class Rope(_Layer):
    interleaved: bool = arena.sweep(False, True)

    inputs = {
        "X": "t h d",
        "Cos": arena.Input("p d//2", range=(-1, 1)),
        "Sin": arena.Input("p d//2", range=(-1, 1)),
        "Positions": arena.Input("t", index_of="p"),
    }
    sizes = {
        "t": arena.Size(realistic=512),
        "h": arena.Size(realistic=32),
        "d": arena.Size(realistic=128),
        "p": arena.Size(min=1, realistic=8192),
    }

    def baseline(
        self, x: np.ndarray, cos: np.ndarray, sin: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        cos, sin = cos[positions, None], sin[positions, None]
        a, b = (x[..., ::2], x[..., 1::2]) if self.interleaved else np.split(x, 2, -1)
        rotated = [a * cos - b * sin, a * sin + b * cos]
        return np.stack(rotated, -1 if self.interleaved else -2).reshape(x.shape)
