"""x with a border on its last two axes: `paddings` is (top, bottom, left, right)."""

from typing import Literal

import numpy as np

import arena

from ._dtypes import FLOATS


class Pad(arena.OpCase):
    inputs = {"X": "*batch h w"}
    paddings: tuple[int, int, int, int] = (1, 2, 3, 0)
    mode: Literal["constant", "reflect", "edge"] = "constant"
    pad_value: float = 0.0
    points = [
        {},
        {"pad_value": -1.5},
        {"mode": "reflect"},
        {"mode": "edge", "paddings": (2, 0, 1, 3)},
    ]
    dtypes = FLOATS

    @property
    def sizes(self) -> dict[str, arena.Size]:
        widest = {"h": max(self.paddings[:2]), "w": max(self.paddings[2:])}
        return {
            name: arena.Size(min={"constant": 0, "edge": 1, "reflect": width + 1}[self.mode])
            for name, width in widest.items()
        }

    def baseline(self, x: np.ndarray) -> np.ndarray:
        widths = [(0, 0)] * (x.ndim - 2) + [self.paddings[:2], self.paddings[2:]]
        if self.mode == "constant":
            return np.pad(x, widths, constant_values=self.pad_value)
        return np.pad(x, widths, self.mode)
