"""The error function, which NumPy lacks, to float32's precision."""

import math

import numpy as np

_SERIES_LIMIT = 1.0
_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)


def erf(x: np.ndarray) -> np.ndarray:
    size = np.abs(x)
    return np.where(size < _SERIES_LIMIT, _series(x), np.copysign(1 - _tail(size), x))


def erfc(x: np.ndarray) -> np.ndarray:
    return np.where(x < _SERIES_LIMIT, 1 - erf(x), _tail(x))


def _series(x: np.ndarray) -> np.ndarray:
    """Taylor's series, by Horner's rule."""
    square, total = x * x, np.zeros_like(x)
    for n in range(10, -1, -1):
        total = _TWO_OVER_ROOT_PI / (math.factorial(n) * (2 * n + 1)) - square * total
    return x * total


def _tail(x: np.ndarray) -> np.ndarray:
    """erfc from 1 up, by the even part of Laplace's continued fraction."""
    x = np.minimum(x, 11)  # erfc is 0 in float32 from here
    base, rest = 2 * x * x, np.zeros_like(x)
    for n in range(24, 0, -1):
        rest = 2 * n * (2 * n - 1) / (base + (4 * n + 1) - rest)
    return _TWO_OVER_ROOT_PI * x * np.exp(-x * x) / (base + 1 - rest)
