"""Reductions and scans."""

import math

import numpy as np

import arena

from ._widening import in_float32

Axes = tuple[int, ...]


def _fold(combine: np.ufunc, x: np.ndarray, axes: Axes, keepdims: bool) -> np.ndarray:
    """NumPy sums pairwise only along a contiguous axis, so the reduced axes become one."""
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    kept, reduced = moved.shape[: -len(axes)], moved.shape[-len(axes) :]
    rows = np.ascontiguousarray(moved.reshape(*kept, math.prod(reduced)))
    folded = combine.reduce(rows, -1)
    return np.expand_dims(folded, axes) if keepdims else folded


@arena.kernel("mean")
@in_float32
def mean(x: np.ndarray) -> np.ndarray:
    return _fold(np.add, x.ravel(), (0,), keepdims=True) / x.size


@arena.kernel("mean_grad")
@in_float32
def mean_grad(x: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return np.full(x.shape, out_grad[0] / x.size)


@arena.kernel("reduce_sum")
@in_float32
def reduce_sum(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.add, x, axes, keepdims)


@arena.kernel("reduce_prod")
@in_float32
def reduce_prod(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.multiply, x, axes, keepdims)


@arena.kernel("reduce_max")
@in_float32
def reduce_max(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.maximum, x, axes, keepdims)


@arena.kernel("reduce_min")
@in_float32
def reduce_min(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.minimum, x, axes, keepdims)


@arena.kernel("reduce_all")
def reduce_all(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.logical_and, x, axes, keepdims)


@arena.kernel("reduce_any")
def reduce_any(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.logical_or, x, axes, keepdims)


@arena.kernel("reduce_sum_grad")
def reduce_sum_grad(
    x: np.ndarray, out_grad: np.ndarray, *, axes: Axes, keepdims: bool
) -> np.ndarray:
    return np.broadcast_to(out_grad if keepdims else np.expand_dims(out_grad, axes), x.shape).copy()


@arena.kernel("reduce_mean")
@in_float32
def reduce_mean(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    return _fold(np.add, x, axes, keepdims) / math.prod(x.shape[axis] for axis in axes)


@arena.kernel("logsumexp")
@in_float32
def logsumexp(x: np.ndarray, *, axes: Axes, keepdims: bool) -> np.ndarray:
    largest = np.finfo(x.dtype).max
    shift = np.clip(_fold(np.maximum, x, axes, keepdims=True), -largest, largest)
    total = _fold(np.add, np.exp(x - shift), axes, keepdims)
    return shift.reshape(total.shape) + np.log(total)


@arena.kernel("p_norm")
@in_float32
def p_norm(x: np.ndarray, *, axes: Axes, keepdims: bool, p: float) -> np.ndarray:
    return np.power(_fold(np.add, np.power(np.abs(x), p), axes, keepdims), 1 / p)


@arena.kernel("cumsum")
@in_float32
def cumsum(x: np.ndarray, *, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
    out = np.zeros_like(x)
    terms, sums = (np.swapaxes(np.flip(a, axis) if reverse else a, axis, -1) for a in (x, out))
    if exclusive:
        terms, sums = terms[..., :-1], sums[..., 1:]
    np.add.accumulate(terms, -1, out=sums)
    return out
