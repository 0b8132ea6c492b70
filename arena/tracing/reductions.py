"""Sums, products and extrema along axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .array import FUNCTIONS, UFUNC_METHODS, Traced, on_integers, plain, store, together

_PRIMITIVE = (np.add, np.multiply, np.maximum, np.minimum)
_LOGICAL = {np.logical_and: np.minimum, np.logical_or: np.maximum}
_ABSENT: Any = np._NoValue


def axes_of(array: Any, axis: Any) -> tuple[int, ...]:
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
    if not isinstance(array, Traced):
        array = together(array, out, initial, where)[0]
    keepdims, axes = keepdims is not _ABSENT and bool(keepdims), axes_of(array, axis)
    if ufunc in _LOGICAL:
        ufunc, dtype, initial = _LOGICAL[ufunc], bool, bool(ufunc.identity)
    if dtype is not None:
        array = array.astype(dtype, copy=False)
    if where is not True:
        filler = initial if ufunc.identity is None else ufunc.identity
        array = FUNCTIONS[np.where](where, array, filler)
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
    [axis] = axes_of(array, axis)
    if ufunc in _PRIMITIVE:
        result: Any = Traced(
            array.interpreter, array.interpreter.accumulate(ufunc, array.term, axis)
        )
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


_TABLE: dict[Any, Any] = {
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
    np.ptp: lambda a, *args, **options: a.max(*args, **options) - a.min(*args, **options),
    np.count_nonzero: lambda a, axis=None, **options: (a != 0).sum(axis, **options),
}
FUNCTIONS.update(_TABLE)


def _finite_maximum(x: Any, axis: Any) -> Any:
    top = x.max(axis, keepdims=True)
    return np.where(np.isfinite(top), top, 0)


def logsumexp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    top = _finite_maximum(a, axis)
    result = np.log(np.exp(a - top).sum(axis, keepdims=True)) + top
    return result if keepdims else result.squeeze(axes_of(a, axis))[()]


def softmax(x: Any, axis: Any = None) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x: Any, axis: Any = None) -> Any:
    shifted = x - _finite_maximum(x, axis)
    result = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    # Beside an infinite score SciPy gives -inf, and others NaN: `fmax` leaves that unjudged.
    top = x.max(axis, keepdims=True)
    return np.where(np.isposinf(top), np.fmax(result, top - top), result)
