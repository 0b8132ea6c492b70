"""Patterns of integers, indices and booleans, each between a lowest and a highest value."""

import math
from collections.abc import Callable

import numpy as np

from .floats import Rng, Shape

Pattern = Callable[[Rng, Shape, int, int], np.ndarray]


def _holding(high: int) -> np.dtype:
    return np.dtype(np.uint64 if high >= 2**63 else np.int64)


def _between(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    return np.asarray(rng.integers(low, high, shape, dtype=_holding(high), endpoint=True))


def _near(first: int, last: int) -> Pattern:
    """Values in first..last, or in as long a stretch at the nearest end of what is allowed."""

    def pattern(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
        start = max(low, min(first, high - (last - first)))
        return _between(rng, shape, start, min(high, start + last - first))

    return pattern


def _ends(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    lowest, highest = (np.array(end, _holding(high)) for end in (low, high))
    return np.where(rng.random(shape) < 0.5, lowest, highest)


def _indices(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    """At random, but with the last index among them: a few draws would never reach it."""
    values = _between(rng, shape, low, high)
    if values.size < high:
        values.flat[rng.integers(values.size)] = high
    return values


def _constant(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    return np.full(shape, _near(1, 100)(rng, (), low, high))


def _counting(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    start = max(low, min(1, high - 60))
    return np.arange(math.prod(shape)).reshape(shape) % min(61, high - start + 1) + start


def _sorted(rng: Rng, shape: Shape, low: int, high: int) -> np.ndarray:
    return np.sort(_between(rng, shape or (1,), low, high), axis=-1).reshape(shape)


_SIMPLEST: dict[str, Pattern] = {"ones": _near(1, 1), "counting": _counting}
INTEGERS: dict[str, Pattern] = {
    "normal": _near(-100, 100),
    "positive": _near(1, 100),
    "negative": _near(-100, -1),
    "small integers": _near(-2, 2),
    "constant": _constant,
    "zeros": _near(0, 0),
    "whole range": _between,
    "both ends": _ends,
    "highest": _near(2**64, 2**64 + 3),
    "lowest": _near(-(2**64), -(2**64) + 3),
    **{f"around 2^{k}": _near(2**k - 20, 2**k + 60) for k in (15, 24, 31, 32, 53)},
    "around -2^31": _near(-(2**31) - 60, -(2**31) + 20),
}
INDICES: dict[str, Pattern] = {
    "normal": _indices,
    "constant": _constant,
    "both ends": _ends,
    "highest": _near(2**64, 2**64),
    "lowest": _near(0, 0),
    "few distinct": _near(0, 2),
    "sorted": _sorted,
}
BOOLEANS: dict[str, Pattern] = {
    "normal": _between,
    "highest": _near(1, 1),
    "lowest": _near(0, 0),
    "sorted": _sorted,
    "sorted down": lambda rng, shape, low, high: np.asarray(1 - _sorted(rng, shape, 0, 1)),
    "mostly false": lambda rng, shape, low, high: np.asarray(rng.random(shape) < 0.1),
    "mostly true": lambda rng, shape, low, high: np.asarray(rng.random(shape) < 0.9),
}


def pattern_for(name: str, table: dict[str, Pattern]) -> Pattern:
    return table.get(name) or _SIMPLEST.get(name) or table["normal"]
