"""Whole checks, beside the time that they spend in the kernel and the plain baseline."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import arena

from .budget import softmax
from .table import Row, Wanted, best_of

OPERATORS = {"softmax": (softmax, {"x": "m n"}), "matmul": (np.matmul, {"a": "m k", "b": "k n"})}
_CHUNK = 2**19


def _timed_check(name: str, dtype: str) -> tuple[float, float]:
    function, inputs = OPERATORS[name]
    inside = 0.0

    def timed(call: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arrays: Any) -> Any:
            nonlocal inside
            start = time.perf_counter()
            result = call(*arrays)
            inside += (time.perf_counter() - start) * (type(arrays[0]) is np.ndarray)
            return result

        return wrapper

    def kernel(*arrays: np.ndarray) -> np.ndarray:
        return function(*(array.astype(np.float32) for array in arrays)).astype(dtype)

    start = time.perf_counter()
    arena.check(timed(kernel), timed(function), inputs=inputs, dtypes=[dtype])
    return time.perf_counter() - start, inside


@np.errstate(all="ignore")
def _every_float32(function: Callable[[np.ndarray], np.ndarray]) -> None:
    counting = np.arange(_CHUNK, dtype=np.uint32)
    for start in range(0, 2**32, _CHUNK):
        x = (counting + np.uint32(start)).view(np.float32)
        function(x)
        function(x.astype(np.float64))


def rows(wanted: Wanted) -> Iterator[Row]:
    for name in OPERATORS:
        for dtype in ("float32", "float16", "bfloat16"):
            if wanted(work := f"Default check of {name}, {dtype}"):
                whole, inside = min(_timed_check(name, dtype) for _ in range(3))
                yield Row(work, "one second", whole, 1, goal=1)
                yield Row(work, "its kernel and baseline calls", whole, inside)
    if wanted(work := "Every float32 through tanh"):
        ours = best_of(lambda: arena.check(np.tanh, np.tanh, inputs={"x": "n"}, exhaustive=True), 1)
        alone = best_of(lambda: _every_float32(np.tanh), 1)
        yield Row(work, "kernel and baseline alone", ours, alone, goal=2)
