"""Sums, extrema and the statistics built from them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .array import FUNCTIONS, UFUNC_METHODS, Traced, implements, on_integers, plain, store, together

_PRIMITIVE = (np.add, np.multiply, np.maximum, np.minimum)
_LOGICAL = {np.logical_and: np.minimum, np.logical_or: np.maximum}
_ABSENT: Any = np._NoValue  # type: ignore[attr-defined]


def _axes(array: Any, axis: Any) -> tuple[int, ...]:
    if axis is None or not array.ndim:
        return tuple(range(array.ndim))
    if type(axis) is int:
        return (normalize_axis_index(axis, array.ndim),)
    return normalize_axis_tuple(plain(axis), array.ndim)


def reduce(
    ufunc: Any,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    if type(array) is not Traced:
        array = together(array, out, initial, where)[0]
    keepdims, axes = keepdims is not _ABSENT and bool(keepdims), _axes(array, axis)
    if ufunc in _LOGICAL:
        ufunc, dtype, initial = _LOGICAL[ufunc], bool, bool(ufunc.identity)
    if dtype is not None:
        array = array.astype(dtype, copy=False)
    if where is not True:
        filler = initial if ufunc.identity is None else ufunc.identity
        array = np.where(where, array, filler)
    if initial is not _ABSENT and not math.prod(array.shape[i] for i in axes):
        shape = np.add.reduce(array.raw, axes, keepdims=keepdims).shape
        result = np.full_like(array, initial, shape=shape)[()]
    else:
        result = _reduce(ufunc, array, axes, keepdims)
        if initial is not _ABSENT:
            result = ufunc(result, initial)
    if dtype is not None:
        result = result.astype(dtype, copy=False)
    return result if out is None else store(out[0] if type(out) is tuple else out, result)


def _reduce(ufunc: Any, array: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if ufunc in _PRIMITIVE:
        return Traced(
            array.interpreter, array.interpreter.reduce(ufunc, array.term, axes, keepdims)
        )
    if array.dtype.kind in "biu":
        return on_integers(ufunc.reduce, array, axes, keepdims=keepdims)
    if ufunc is np.logaddexp:
        return logsumexp(array, axes, keepdims=keepdims)
    if ufunc in (np.fmax, np.fmin):
        return FUNCTIONS[np.nanmax if ufunc is np.fmax else np.nanmin](
            array, axes, keepdims=keepdims
        )
    for axis in axes:
        array = np.take(accumulate(ufunc, array, axis), [-1], axis)
    return array if keepdims else array.squeeze(axes)[()]


def accumulate(ufunc: Any, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
    if ufunc in _LOGICAL:
        ufunc, dtype = _LOGICAL[ufunc], bool
    if dtype is not None:
        array = array.astype(dtype, copy=False)
    [axis] = _axes(array, axis)
    if ufunc in _PRIMITIVE:
        result = Traced(array.interpreter, array.interpreter.accumulate(ufunc, array.term, axis))
    else:
        steps = list(np.moveaxis(array, axis, 0))
        for i in range(1, len(steps)):
            steps[i] = ufunc(steps[i - 1], steps[i])
        result = np.stack(steps, axis) if steps else array.copy()
    if dtype is not None:
        result = result.astype(dtype, copy=False)
    return result if out is None else store(out[0] if type(out) is tuple else out, result)


UFUNC_METHODS.update(reduce=reduce, accumulate=accumulate)


def _total(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, *args, **options)


def _extremum(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, None, *args, **options)


def _running(ufunc: np.ufunc) -> Callable[..., Any]:
    def run(a: Any, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Any:
        if axis is None or not a.ndim:
            a, axis = a.ravel(), 0
        if include_initial:
            a = np.insert(a, 0, ufunc.identity, axis)
        return accumulate(ufunc, a, axis, dtype)

    return run


def _without_nan(function: Callable[..., Any], filler: float) -> Callable[..., Any]:
    return lambda a, *args, **options: function(np.where(np.isnan(a), filler, a), *args, **options)


def _extremum_without_nan(function: Callable[..., Any], filler: float) -> Callable[..., Any]:
    def extremum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        result = _without_nan(function, filler)(a, axis, keepdims=keepdims)
        return np.where(np.isnan(a).all(axis, keepdims=keepdims), np.nan, result)[()]

    return extremum


FUNCTIONS.update(
    {
        np.sum: _total(np.add),
        np.prod: _total(np.multiply),
        np.all: _extremum(np.logical_and),
        np.any: _extremum(np.logical_or),
        **dict.fromkeys([np.max, np.amax], _extremum(np.maximum)),
        **dict.fromkeys([np.min, np.amin], _extremum(np.minimum)),
        **dict.fromkeys([np.cumsum, np.cumulative_sum], _running(np.add)),
        **dict.fromkeys([np.cumprod, np.cumulative_prod], _running(np.multiply)),
        np.nansum: _without_nan(np.sum, 0),
        np.nanprod: _without_nan(np.prod, 1),
        np.nancumsum: _without_nan(np.cumsum, 0),
        np.nanargmax: _without_nan(np.argmax, -np.inf),
        np.nanargmin: _without_nan(np.argmin, np.inf),
        np.nanmax: _extremum_without_nan(np.max, -np.inf),
        np.nanmin: _extremum_without_nan(np.min, np.inf),
        np.nanmean: lambda a, *args, **options: mean(a, *args, where=~np.isnan(a), **options),
        np.nanvar: lambda a, *args, **options: var(a, *args, where=~np.isnan(a), **options),
        np.nanstd: lambda *args, **options: np.sqrt(np.nanvar(*args, **options)),
        np.std: lambda *args, **options: np.sqrt(var(*args, **options)),
        np.ptp: lambda a, *args, **options: a.max(*args, **options) - a.min(*args, **options),
        np.count_nonzero: lambda a, axis=None, **options: (a != 0).sum(axis, **options),
    }
)


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return math.prod(a.shape[i] for i in _axes(a, axis))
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
        weights = np.expand_dims(weights, [i for i in range(a.ndim) if i not in _axes(a, axis)])
    return (a * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and len(_axes(x, axis)) == 2:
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


def _finite_maximum(x: Any, axis: Any) -> Any:
    top = x.max(axis, keepdims=True)
    return np.where(np.isfinite(top), top, 0)


def logsumexp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    top = _finite_maximum(a, axis)
    result = np.log(np.exp(a - top).sum(axis, keepdims=True)) + top
    return result if keepdims else result.squeeze(_axes(a, axis))[()]


def softmax(x: Any, axis: Any = None) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x: Any, axis: Any = None) -> Any:
    shifted = x - _finite_maximum(x, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
