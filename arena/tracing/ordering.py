"""Sorting, searching and the indices of extrema."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .array import FUNCTIONS, Traced, implements, plain, together, traced


def _along(a: Any, axis: int | None) -> tuple[Any, int]:
    return (a.ravel(), 0) if axis is None or not a.ndim else (a, normalize_axis_index(axis, a.ndim))


def _order(function: Callable[..., Any], a: Any, axis: int | None, **options: Any) -> Any:
    a, along = _along(a, axis)
    term = a.interpreter.order(lambda x: function(x, axis=along, **options), a.term, along)
    return Traced(a.interpreter, term)


def _index_of(function: Callable[..., Any]) -> Callable[..., Any]:
    def index(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        found = _order(function, a, axis, keepdims=True)
        if axis is None or not a.ndim:
            return found.reshape((1,) * a.ndim) if keepdims else found[0]
        return found if keepdims else found.squeeze(axis)[()]

    return index


FUNCTIONS.update({np.argmax: _index_of(np.argmax), np.argmin: _index_of(np.argmin)})


@implements(np.argsort)
def argsort(a: Any, axis: int | None = -1, kind: Any = None, **options: Any) -> Any:
    return _order(np.argsort, a, axis, kind=kind, **options)


@implements(np.argpartition)
def argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return _order(np.argpartition, a, axis, kth=plain(kth))


@implements(np.sort)
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, along = _along(a, axis)
    return Traced(a.interpreter, a.interpreter.sort(a.term, along))


@implements(np.partition)
def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    a, along = _along(a, axis)
    a.term  # noqa: B018  (brings a view's values up to date)
    # The sorted values, put in the order that NumPy happens to leave them in.
    ranks = np.partition(a.raw, plain(kth), along).argsort(along).argsort(along)
    return np.take_along_axis(sort(a, along), ranks, along)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    axes = range(a.ndim) if axis is None else np.atleast_1d(axis).tolist()
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    rows = sort(rows.reshape(*rows.shape[: a.ndim - len(axes)], -1))
    length = rows.shape[-1]
    middle = rows[..., (length - 1) // 2 : length // 2 + 1].mean(-1)
    middle = np.where(np.isnan(rows[..., -1]), np.nan, middle)[()]
    return np.expand_dims(middle, tuple(axes)) if keepdims else middle


@implements(np.quantile)
def quantile(a: Any, q: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    rows = sort(np.moveaxis(*_along(a, axis), 0), 0)
    position = np.multiply(q, len(rows) - 1)
    below = np.floor(position).astype(np.intp)
    low, high = rows[below], rows[np.minimum(below + 1, len(rows) - 1)]
    # A kernel rounds the position at its full size, so the subtraction is traced.
    weight = (traced(a.interpreter, position) - below).reshape(np.shape(q) + (1,) * (rows.ndim - 1))
    is_upper, gap = np.reshape(position - below >= 0.5, weight.shape), high - low
    result = np.where(is_upper, high - gap * (1 - weight), low + gap * weight)
    result = np.where(np.isnan(rows[-1]), np.nan, result)[()]
    if not keepdims:
        return result
    kept = [1 if axis is None or i == axis % a.ndim else n for i, n in enumerate(a.shape)]
    return result.reshape(*np.shape(q), *kept)


FUNCTIONS[np.percentile] = lambda a, q, *args, **options: quantile(
    a, np.divide(q, 100), *args, **options
)


@implements(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = together(*keys)
    order = argsort(first, axis, "stable")
    for key in others:
        by_key = argsort(np.take_along_axis(key, order, axis), axis, "stable")
        order = np.take_along_axis(order, by_key, axis)
    return order


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    a, v = together(a, v)
    if a.size * v.size > 2**24:
        a.interpreter.give_up("a search this large is not traced")
    v = np.expand_dims(v, -1)
    if side == "left":
        return ((a < v) | (np.isnan(v) & ~np.isnan(a))).sum(-1)
    return ((a <= v) | np.isnan(v)).sum(-1)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    return searchsorted(bins, x, "left" if right else "right")


def _where_nonzero(function: Callable[..., Any]) -> Callable[..., Any]:
    def find(a: Any) -> Any:
        found = function(plain(a.astype(bool, copy=False)))
        if type(found) is tuple:
            return tuple(traced(a.interpreter, part) for part in found)
        return traced(a.interpreter, found)

    return find


FUNCTIONS.update({f: _where_nonzero(f) for f in (np.nonzero, np.flatnonzero, np.argwhere)})
