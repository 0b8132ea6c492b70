"""Time and peak memory of a derived budget, against the baseline alone."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from arena.budget import derive
from arena.dtypes import widen
from arena.precision import Precision

from .table import Row, Wanted, best_of, peak_bytes


def softmax(x: np.ndarray) -> np.ndarray:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)


def gelu(x: np.ndarray) -> np.ndarray:
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


OPERATORS: dict[str, tuple[Callable[..., Any], int]] = {
    "add": (np.add, 2),
    "divide": (np.divide, 2),
    "exp": (np.exp, 1),
    "gelu": (gelu, 1),
    "row sum": (lambda x: x.sum(-1), 1),
    "layer norm": (layer_norm, 1),
    "softmax": (softmax, 1),
    "matmul": (np.matmul, 2),
    "rms norm": (lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6), 1),
    "cumsum": (lambda x: x.cumsum(-1), 1),
    "leaky relu": (lambda x: np.where(x > 0, x, 0.1 * x), 1),
    "quantise": (lambda x: np.clip(np.rint(x / 0.1) + 3, -128, 127), 1),
}


def _rows_of(name: str, side: int) -> Iterator[Row]:
    function, count = OPERATORS[name]
    rng, precision = np.random.default_rng(0), Precision()
    inputs = [rng.standard_normal((side, side), np.float32) for _ in range(count)]
    inputs[-1][inputs[-1] == 0] = 1  # ten million draws hold a zero, which is no divisor
    wide = [widen(x) for x in inputs]
    references = [function(*wide)]

    def budget() -> Any:
        return derive(
            lambda *x: [function(*x)], inputs, references, dtype="float32", precision=precision
        )

    work = f"Budget of {name}, {side * side:,} elements"
    calls = 100 if side < 100 else 1
    times = best_of(budget, calls=calls), best_of(lambda: function(*wide), calls=calls)
    yield Row(work, "the baseline", *times, goal=10)
    plain = peak_bytes(lambda: function(*map(widen, inputs)))
    yield Row(f"{work}: memory", "the baseline with its inputs", peak_bytes(budget), plain, "B", 4)


def rows(wanted: Wanted) -> Iterator[Row]:
    for side, name in product((20, 1024, 3200), OPERATORS):
        if wanted(f"Budget of {name}, {side * side:,} elements"):
            yield from _rows_of(name, side)
