"""Sorting, and the indices of extremes. Ties go to the lower index."""

import numpy as np

import arena

from ._widening import in_float32


def _first_equal(x: np.ndarray, extreme: np.ufunc, axis: int, keepdims: bool) -> np.ndarray:
    rows = np.moveaxis(x, axis, -1)
    found = (rows == extreme.reduce(rows, -1, keepdims=True)) | np.isnan(rows)
    index = np.where(found, np.arange(x.shape[axis]), x.shape[axis]).min(-1)
    return np.expand_dims(index, axis) if keepdims else index


def _sorted(
    x: np.ndarray, axis: int, descending: bool, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.moveaxis(x, axis, -1)
    order = np.lexsort((-rows, ~np.isnan(rows)) if descending else (rows,))[..., :count]
    return np.moveaxis(np.take_along_axis(rows, order, -1), -1, axis), np.moveaxis(order, -1, axis)


@arena.kernel("argmax")
@in_float32
def argmax(x: np.ndarray, *, axis: int, keepdims: bool) -> np.ndarray:
    return _first_equal(x, np.maximum, axis, keepdims)


@arena.kernel("argmin")
@in_float32
def argmin(x: np.ndarray, *, axis: int, keepdims: bool) -> np.ndarray:
    return _first_equal(x, np.minimum, axis, keepdims)


@arena.kernel("argsort")
@in_float32
def argsort(x: np.ndarray, *, axis: int, descending: bool) -> tuple[np.ndarray, np.ndarray]:
    return _sorted(x, axis, descending)


@arena.kernel("top_k")
@in_float32
def top_k(x: np.ndarray, *, k: int, axis: int, largest: bool) -> tuple[np.ndarray, np.ndarray]:
    return _sorted(x, axis, largest, k)
