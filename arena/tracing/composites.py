"""Elementwise functions that are a few simpler ones."""

from typing import Any

import numpy as np

from ..dtypes import format_of
from . import methods  # noqa: F401  (gives traced arrays their operators)
from .array import FUNCTIONS, apply, implements, together


@implements(np.power)
def power(x: Any, exponent: Any) -> Any:
    if type(exponent) in (int, float) and x.dtype.kind == "f":
        if exponent == 2:
            return apply(np.square, x)
        if exponent == 0.5:
            return apply(np.sqrt, x)
        if exponent == 1:
            return x.copy()
    return apply(np.power, x, exponent)


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    if np.result_type(a).kind in "iu":  # a limit may lie outside the dtype's range
        limits = np.iinfo(np.result_type(a))
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    a = np.copy(a) if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


@implements(np.round, np.around)
def round(a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind in "biu" and decimals >= 0:
        return a.copy()
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return (np.rint(a / scale) * scale).astype(a.dtype)
    return np.rint(a * scale) / scale if decimals else np.rint(a)


@implements(np.nan_to_num)
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0, posinf: Any = None, neginf: Any = None
) -> Any:
    if x.dtype.kind in "biu":
        return x.copy()
    largest = format_of(x.dtype).largest
    result = np.where(np.isnan(x), nan, x)
    result = np.where(np.isposinf(x), largest if posinf is None else posinf, result)
    result = np.where(np.isneginf(x), -largest if neginf is None else neginf, result)
    if not copy:
        x[...] = result
    return result[()]


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = np.where(condition, choice, default)
    return default


@implements(np.choose)
def choose(a: Any, choices: Any) -> Any:
    return select([a == i for i in range(len(choices))], list(choices))


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    pieces = [piece(x) if callable(piece) else piece for piece in funclist]
    conditions = condlist if isinstance(condlist, list | tuple) else [condlist]
    default = pieces.pop() if len(pieces) > len(conditions) else 0
    return select(conditions[::-1], pieces[::-1], default).astype(x.dtype)


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    edge = list(a.shape)
    edge[axis] = 1
    parts = [part for part in (prepend, a, append) if part is not None]
    a = np.concatenate([p if np.ndim(p) else np.broadcast_to(p, edge) for p in parts], axis)
    a = np.moveaxis(a, axis, 0)
    for _ in range(n):
        a = a[1:] != a[:-1] if a.dtype.kind == "b" else a[1:] - a[:-1]
    return np.moveaxis(a, 0, axis)


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    p, x = together(p, x)
    result = np.zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any) -> Any:
    x, xp, fp = together(x, xp, fp)
    x = np.clip(x, xp[0], xp[-1])
    i = np.clip(np.searchsorted(xp, x, "right") - 1, 0, len(xp) - 2)
    return (np.diff(fp) / np.diff(xp))[i] * (x - xp[i]) + fp[i]


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **options: Any) -> Any:
    rows, axis = np.moveaxis(arr, axis, -1), axis % arr.ndim
    parts = [func1d(rows[index], *args, **options) for index in np.ndindex(rows.shape[:-1])]
    rank = np.ndim(parts[0])
    result = np.stack(parts).reshape(rows.shape[:-1] + np.shape(parts[0]))
    return np.moveaxis(result, range(-rank, 0), range(axis, axis + rank))


def exponent_of(x: Any) -> Any:
    return np.frexp(x)[1]


FUNCTIONS.update(
    {
        np.allclose: lambda *args, **options: bool(isclose(*args, **options).all()),
        np.array_equal: lambda a, b: np.shape(a) == np.shape(b) and bool(np.all(a == b)),
        np.isposinf: lambda x: np.isinf(x) & (x > 0),
        np.isneginf: lambda x: np.isinf(x) & (x < 0),
        np.fix: np.trunc,
        np.sinc: lambda x: np.sin(y := np.pi * np.where(x == 0, 1e-20, x)) / y,
        np.divmod: lambda a, b: (a // b, a % b),
        np.modf: lambda x: (x - np.trunc(x), np.trunc(x)),
        np.frexp: lambda x: (np.ldexp(x, -(exponent := apply(exponent_of, x))), exponent),
    }
)
