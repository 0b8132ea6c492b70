"""Time and peak memory of a derived budget, against the baseline alone.

python benchmarks/budget.py
"""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

from arena.budget import derive
from arena.dtypes import widen
from arena.precision import Precision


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
}


def seconds(work: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def row(name: str, side: int) -> str:
    function, count = OPERATORS[name]
    rng, precision = np.random.default_rng(0), Precision()
    inputs = [rng.standard_normal((side, side), np.float32) for _ in range(count)]
    wide = [widen(x) for x in inputs]
    references = [function(*wide)]

    def with_inputs() -> Any:
        return function(*map(widen, inputs))

    def budget() -> Any:
        return derive(
            lambda *x: [function(*x)], inputs, references, dtype="float32", precision=precision
        )

    repeats = 5 if side > 100 else 200
    alone, whole, traced = (
        seconds(work, repeats) for work in (lambda: function(*wide), with_inputs, budget)
    )
    memory = peak_bytes(budget) / peak_bytes(with_inputs)
    cells = f"{1e3 * traced:.3f} | {traced / alone:.1f}x | {traced / whole:.1f}x | {memory:.1f}x"
    return f"| {name} | {side * side:,} | {cells} |"


def main() -> None:
    print("| Operator | Elements | ms | Baseline alone | With widening its inputs | Peak memory |")
    print("|---|---|---|---|---|---|")
    for side in (1024, 16):
        for name in OPERATORS:
            print(row(name, side), flush=True)


if __name__ == "__main__":
    main()
