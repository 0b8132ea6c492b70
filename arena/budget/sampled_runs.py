"""Reruns of a baseline that cannot be looked into."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..dtypes import is_float, widen

Baseline = Callable[..., Sequence[Any]]


class Runs:
    """Runs a baseline on altered float inputs. Its outputs are laid end to end in one vector."""

    def __init__(
        self,
        baseline: Baseline,
        inputs: Sequence[np.ndarray],
        references: Sequence[np.ndarray],
        seed: int,
    ) -> None:
        self.baseline = baseline
        self.inputs = inputs
        self.floats = [widen(x) for x in inputs if is_float(x.dtype)]
        self.outputs = references
        ends = [0, *accumulate(output.size for output in self.outputs)]
        self.spans = list(map(slice, ends, ends[1:]))
        self.reference = _joined(self.outputs)
        self.rng = np.random.default_rng(seed)

    def __call__(self, floats: Sequence[np.ndarray], dtype: type = np.float64) -> np.ndarray | None:
        """The outputs, or None if the baseline refuses these inputs or changes its shapes."""
        rest = iter(floats)
        arguments = [
            np.array(next(rest), dtype, order="C") if is_float(x.dtype) else widen(x)
            for x in self.inputs
        ]
        # The baseline has already accepted the real inputs: an error here is about these.
        with suppress(Exception):
            outputs = [np.asarray(output) for output in self.baseline(*arguments)]
            if [output.shape for output in outputs] == [output.shape for output in self.outputs]:
                return _joined(outputs)
        return None

    def change(self, floats: Sequence[np.ndarray]) -> np.ndarray:
        """How far each output moves from the reference; NaN where that cannot be told."""
        result = self(floats)
        return np.full_like(self.reference, np.nan) if result is None else self.distance(result)

    def distance(self, result: np.ndarray) -> np.ndarray:
        return np.where(result == self.reference, 0, result - self.reference)

    def scaled(self, direction: Sequence[np.ndarray], step: float) -> list[np.ndarray]:
        """The inputs, each element changed by the fraction `step` times its `direction`."""
        return [x * (1 + step * d) for x, d in zip(self.floats, direction, strict=True)]

    def reach(self, marks: Sequence[np.ndarray]) -> np.ndarray | None:
        """Which outputs depend on the marked input elements. A NaN put there shows the way."""
        pairs = zip(self.floats, marks, strict=True)
        result = self([np.where(mark, np.nan, np.where(np.isfinite(x), x, 1)) for x, mark in pairs])
        return None if result is None else np.isnan(result)

    def per_output(self, value: Callable[[np.ndarray, slice], object]) -> np.ndarray:
        """A vector filled with `value(output, its span)` for each output."""
        vector = np.empty_like(self.reference)
        for output, span in zip(self.outputs, self.spans, strict=True):
            vector[span] = value(output, span)
        return vector

    @cached_property
    def is_integer(self) -> np.ndarray:
        return self.per_output(lambda output, _: not is_float(output.dtype)) > 0

    @cached_property
    def input_size(self) -> np.ndarray:
        """The size of the input in each output's position, or at most 1 if none lines up."""

        def size(output: np.ndarray, _: slice) -> np.ndarray:
            largest = np.zeros(output.size)
            for x in self.floats:
                sizes = np.where(np.isfinite(x), np.abs(x), 0).ravel()
                lines_up = x.shape == output.shape
                largest = np.maximum(largest, sizes if lines_up else min(1, sizes.max(initial=0)))
            return largest

        return self.per_output(size)


def _joined(outputs: Sequence[np.ndarray]) -> np.ndarray:
    if len(outputs) == 1:
        return outputs[0].astype(np.float64).ravel()
    return np.concatenate([np.empty(0), *(output.astype(np.float64).ravel() for output in outputs)])
