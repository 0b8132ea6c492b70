"""The negative log-probability of each row's label, smoothed; 0 where it is `ignore_index`."""

import numpy as np

import arena

from ._models import _Layer


class CrossEntropy(_Layer):
    ignore_index: int
    label_smoothing: float

    points = [
        {"ignore_index": -100, "label_smoothing": 0.0},
        {"ignore_index": 1, "label_smoothing": 0.1},
    ]
    sizes = {"t": arena.Size(default=9, realistic=32), "v": arena.Size(min=1, realistic=128_000)}

    def input_specs(self) -> dict[str, str | arena.Input]:
        return {"Logits": "t v", "Labels": arena.Input("t", dtype="int64", make=self.labels)}

    def labels(
        self, rng: np.random.Generator, shape: tuple[int], sizes: dict[str, int]
    ) -> np.ndarray:
        special = rng.choice([self.ignore_index, 0, sizes["v"] - 1], shape)
        return np.where(rng.random(shape) < 0.5, special, rng.integers(sizes["v"], size=shape))

    def baseline(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        kept, peak = labels != self.ignore_index, logits.max(-1)
        target = logits[np.arange(len(labels)), np.where(kept, labels, 0)]
        if self.label_smoothing:
            target = (1 - self.label_smoothing) * target + self.label_smoothing * logits.mean(-1)
        return np.where(kept, peak + np.log(np.exp(logits - peak[:, None]).sum(-1)) - target, 0)
