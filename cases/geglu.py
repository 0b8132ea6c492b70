"""gelu(Gate) * Up, with the tanh form of gelu."""

import numpy as np

from ._gated import _Gated


class Geglu(_Gated):
    def baseline(self, gate: np.ndarray, up: np.ndarray) -> np.ndarray:
        return gate / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (gate + 0.044715 * gate**3))) * up
