"""Functions that only rearrange elements."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from .array import FUNCTIONS, Traced, implements, innermost, plain, together, traced

_OF_ONE = """broadcast_to delete diagonal expand_dims flip fliplr flipud matrix_transpose moveaxis
real repeat reshape resize roll rollaxis rot90 squeeze swapaxes tile transpose"""
_OF_MANY = "column_stack concatenate dstack hstack stack vstack"


def _of_one(function: Callable[..., Any]) -> Callable[..., Traced]:
    def move(array: Any, *args: Any, **options: Any) -> Traced:
        array = traced(innermost((array, args, list(options.values()))), array)
        args, options = plain(args), {name: plain(value) for name, value in options.items()}
        return array.moved(lambda a: function(a, *args, **options))

    return move


def _of_many(function: Callable[..., Any]) -> Callable[..., Traced]:
    def join(arrays: Any, *args: Any, dtype: Any = None, **options: Any) -> Traced:
        parts = together(*arrays)
        dtype = dtype or np.result_type(*{part.dtype for part in parts})
        terms = [part.astype(dtype, copy=False).term for part in parts]
        interpreter = parts[0].interpreter
        return Traced(
            interpreter, interpreter.move(lambda *a: function(a, *args, **options), terms)
        )

    return join


def _of_each(function: Callable[..., Any]) -> Callable[..., Any]:
    def move(*arrays: Any) -> Any:
        results = tuple(array.moved(function) for array in together(*arrays))
        return results if len(results) > 1 else results[0]

    return move


def _asking(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(
        *[arg.raw if type(arg) is Traced else arg for arg in args], **options
    )


for _function in [sliding_window_view, *(getattr(np, name) for name in _OF_ONE.split())]:
    FUNCTIONS[_function] = _of_one(_function)
for _function in [getattr(np, name) for name in _OF_MANY.split()]:
    FUNCTIONS[_function] = _of_many(_function)
for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    FUNCTIONS[_function] = _of_each(_function)
for _function in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj):
    FUNCTIONS[_function] = _asking(_function)


@implements(np.ravel)
def ravel(a: Traced, order: str = "C") -> Traced:
    if order in "KA" and not a.raw.flags.c_contiguous:
        a.interpreter.give_up("the result depends on the order of elements in memory")
    return a.moved(lambda array: np.ravel(array, "F" if order == "F" else "C"))


def strided(x: Traced, shape: Any = None, strides: Any = None, **_: Any) -> Traced:
    if not x.raw.flags.c_contiguous:
        x.interpreter.give_up("as_strided is traced on contiguous arrays only")
    positions = np.arange(x.size).reshape(x.shape)
    steps = [stride // x.itemsize * positions.itemsize for stride in strides or x.strides]
    positions = as_strided(positions, plain(shape), steps).copy()
    return x.moved(lambda array: array.reshape(-1)[positions])


@implements(np.split, np.array_split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    cuts = plain(indices_or_sections)
    if np.ndim(cuts) == 0:
        cuts = np.cumsum([len(part) for part in np.array_split(range(ary.shape[axis]), cuts)])[:-1]
    before = (slice(None),) * (axis % ary.ndim)
    return [ary[(*before, slice(a, b))] for a, b in pairwise([0, *cuts, None])]


FUNCTIONS[np.vsplit] = split
FUNCTIONS[np.hsplit] = lambda ary, cuts: split(ary, cuts, min(1, ary.ndim - 1))
FUNCTIONS[np.dsplit] = lambda ary, cuts: split(ary, cuts, 2)
FUNCTIONS[np.unstack] = lambda x, axis=0: tuple(np.moveaxis(x, axis, 0))


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    arrays = together(*args)
    shape = np.broadcast_shapes(*[array.shape for array in arrays])
    return tuple(np.broadcast_to(array, shape) for array in arrays)


@implements(np.meshgrid)
def meshgrid(*xi: Any, **options: Any) -> tuple[Any, ...]:
    axes = together(*xi)
    grids = np.meshgrid(*[np.arange(axis.size) for axis in axes], **options)
    return tuple(axis.ravel()[grid] for axis, grid in zip(axes, grids, strict=True))


@implements(np.block)
def block(arrays: Any) -> Any:
    def depth(part: Any) -> int:
        return 1 + depth(part[0]) if type(part) is list else 0

    def rank(part: Any) -> int:
        return max(map(rank, part)) if type(part) is list else np.ndim(part)

    def join(part: Any) -> Any:
        if type(part) is list:
            return np.concatenate([join(inner) for inner in part], -depth(part))
        return np.reshape(part, (1,) * (ndim - np.ndim(part)) + np.shape(part))

    ndim = max(depth(arrays), rank(arrays))
    return join(arrays)


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return np.concatenate(together(arr, values), axis=axis)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Traced:
    where, (arr, values) = plain(obj), together(arr, values)
    terms = [arr.term, values.astype(arr.dtype, copy=False).term]
    term = arr.interpreter.move(lambda a, b: np.insert(a, where, b, axis), terms)
    return Traced(arr.interpreter, term)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Traced:
    array = traced(innermost((array, pad_width, [*options.values()])), array)
    widths = plain(pad_width)
    if mode in ("edge", "wrap", "reflect", "symmetric") and options.get("reflect_type") != "odd":
        return array.moved(lambda a: np.pad(a, widths, mode))
    if mode != "constant":
        array.interpreter.give_up(f"padding with mode={mode!r} is not traced")
    fill = traced(array.interpreter, options.get("constant_values", 0)).astype(array.dtype)
    terms = [array.term, fill.term]
    term = array.interpreter.move(lambda a, b: np.pad(a, widths, constant_values=b), terms)
    return Traced(array.interpreter, term)


@implements(np.where)
def where(condition: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(condition)
    dtype = np.result_type(*[np.asarray(b) if type(b) in (list, tuple) else b for b in branches])
    condition, *options = together(condition, *branches)
    terms = [option.astype(dtype, copy=False).term for option in options]
    interpreter = condition.interpreter
    return Traced(interpreter, interpreter.select(condition.astype(bool, copy=False).term, *terms))


def _below(m: Traced, k: int) -> np.ndarray:
    return np.tri(m.shape[max(m.ndim - 2, 0)], m.shape[-1], k, bool)


@implements(np.tril)
def tril(m: Traced, k: int = 0) -> Traced:
    return where(_below(m, plain(k)), m, m.dtype.type(0))


@implements(np.triu)
def triu(m: Traced, k: int = 0) -> Traced:
    return where(_below(m, plain(k) - 1), m.dtype.type(0), m)


@implements(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        return np.diagonal(v, k)
    return np.append(v.dtype.type(0), v)[np.diag(np.arange(1, len(v) + 1), k)]


def _like(fill: Any) -> Callable[..., Traced]:
    def like(a: Traced, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Traced:
        return full_like(a, fill, dtype, order, shape=shape)

    return like


@implements(np.full_like)
def full_like(
    a: Traced, fill_value: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None
) -> Traced:
    blank = np.zeros_like(a.raw, dtype, order, shape=plain(shape))
    result: Any = traced(innermost((a, fill_value)), blank)
    if type(fill_value) is not int or fill_value:
        result[...] = fill_value
    return result


FUNCTIONS.update({np.zeros_like: _like(0), np.empty_like: _like(0), np.ones_like: _like(1)})
