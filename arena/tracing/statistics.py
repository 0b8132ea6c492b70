"""Means, variances and norms, in the steps that NumPy takes."""

import math
from typing import Any

import numpy as np

from .array import FUNCTIONS, implements, on_integers, together
from .reductions import axes_of, reduce


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return math.prod(a.shape[i] for i in axes_of(a, axis))
    return np.broadcast_to(where, a.shape).sum(axis, keepdims=keepdims)


@implements(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    if dtype is None and a.dtype.kind in "biu":
        dtype = np.float64
    if dtype is None and a.dtype == np.float16:
        return mean(a, axis, np.float32, None, keepdims, where=where).astype(a.dtype)
    total = reduce(np.add, a, axis, dtype, None, keepdims, where=where)
    return total / _count(a, axis, keepdims, where)


@implements(np.var)
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
) -> Any:
    squares = np.square(a - mean(a, axis, dtype, None, True, where=where))
    freedom = _count(a, axis, keepdims, where) - (ddof if correction is None else correction)
    freedom = max(freedom, 0) if where is True else np.maximum(freedom, 0)
    return reduce(np.add, squares, axis, dtype, None, keepdims, where=where) / freedom


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = together(a, weights)
    if weights.shape != a.shape:
        weights = np.expand_dims(weights, [i for i in range(a.ndim) if i not in axes_of(a, axis)])
    return (a * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and len(axes_of(x, axis)) == 2:
        x.interpreter.give_up(f"the matrix norm of order {ord} is not traced")
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord in (None, "fro") else ord)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = x.astype(np.float64) if x.dtype.kind in "biu" else x
    if ord == 2:
        return np.sqrt(np.square(x).sum(axis, keepdims=keepdims))
    if ord == np.inf:
        return abs(x).max(axis, keepdims=keepdims, initial=0)
    if ord == -np.inf:
        return abs(x).min(axis, keepdims=keepdims)
    if ord in (0, 1):
        return (abs(x) if ord else (x != 0).astype(x.dtype)).sum(axis, keepdims=keepdims)
    return (abs(x) ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)


@implements(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if weights is None:
        return on_integers(np.bincount, x, minlength=minlength)
    x, weights = together(x, weights)
    totals = np.zeros_like(weights, np.float64, shape=len(np.bincount(x, minlength=minlength)))
    np.add.at(totals, x, weights)
    return totals


FUNCTIONS.update(
    {
        np.nanmean: lambda a, *args, **options: mean(a, *args, where=~np.isnan(a), **options),
        np.nanvar: lambda a, *args, **options: var(a, *args, where=~np.isnan(a), **options),
        np.nanstd: lambda *args, **options: np.sqrt(np.nanvar(*args, **options)),
        np.std: lambda *args, **options: np.sqrt(var(*args, **options)),
    }
)
