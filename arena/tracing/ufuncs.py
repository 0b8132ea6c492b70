"""Calls of ufuncs, with their options, and `outer` and `at`."""

from typing import Any

import numpy as np

from .array import FUNCTIONS, UFUNC_METHODS, apply, on_integers, store, together
from .indexing import writable, write


def call(ufunc: np.ufunc, *operands: Any, **options: Any) -> Any:
    if not options:
        return FUNCTIONS[ufunc](*operands) if ufunc in FUNCTIONS else apply(ufunc, *operands)
    outs, where = options.pop("out", None), options.pop("where", True)
    operands = tuple(together(*operands, *(outs or ()), where)[: len(operands)])
    if (dtype := options.pop("dtype", None)) is not None:
        operands = tuple(operand.astype(dtype, copy=False) for operand in operands)
    options.pop("casting", None)
    options.pop("order", None)
    result = FUNCTIONS[ufunc](*operands, **options) if options else call(ufunc, *operands)
    if outs is None:
        return result
    [out] = outs
    return store(out, result if where is True else np.where(where, result, out))


def outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    a, b = together(a, b)
    return call(ufunc, a.reshape(a.shape + (1,) * b.ndim), b, **options)


def at(ufunc: np.ufunc, target: Any, key: Any, source: Any = None) -> None:
    target = writable(target, key, source)
    if ufunc is np.subtract:
        ufunc, source = np.add, np.negative(source)
    if ufunc in (np.add, np.maximum, np.minimum):
        return write(target, key, source, ufunc)
    # One element at a time, since indices may repeat.
    positions = np.arange(target.size).reshape(target.shape)[key]
    sources = [] if source is None else [np.broadcast_to(source, positions.shape).ravel()]
    for i, position in enumerate(positions.ravel()):
        index = np.unravel_index(position, target.shape)
        target[index] = ufunc(target[index], *[values[i] for values in sources])


def reduceat(ufunc: np.ufunc, array: Any, indices: Any, axis: int = 0) -> Any:
    if array.dtype.kind in "biu":
        return on_integers(ufunc.reduceat, array, indices, axis)
    starts = [int(index) for index in indices]
    rows = np.moveaxis(array, axis, 0)
    stops = [*starts[1:], len(rows)]
    parts = [ufunc.reduce(rows[a : max(b, a + 1)]) for a, b in zip(starts, stops, strict=True)]
    return np.stack(parts, axis)


UFUNC_METHODS.update(__call__=call, outer=outer, at=at, reduceat=reduceat)
