"""Comparisons, logic and selection."""

import numpy as np

import arena


@arena.kernel("equal")
def equal(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.equal(x, y)


@arena.kernel("not_equal")
def not_equal(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.not_equal(x, y)


@arena.kernel("less_than")
def less_than(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.less(x, y)


@arena.kernel("less_equal")
def less_equal(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.less_equal(x, y)


@arena.kernel("greater_than")
def greater_than(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.greater(x, y)


@arena.kernel("greater_equal")
def greater_equal(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.greater_equal(x, y)


@arena.kernel("logical_and")
def logical_and(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.logical_and(x, y)


@arena.kernel("logical_or")
def logical_or(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.logical_or(x, y)


@arena.kernel("logical_xor")
def logical_xor(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.logical_xor(x, y)


@arena.kernel("logical_not")
def logical_not(x: np.ndarray) -> np.ndarray:
    return np.logical_not(x)


@arena.kernel("where")
def where(condition: np.ndarray, x: np.ndarray, y: np.ndarray, *, out: np.ndarray) -> None:
    np.copyto(out, y)
    np.copyto(out, x, where=condition)
