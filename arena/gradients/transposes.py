"""How a gradient flows back through broadcasts, moves, reductions and contractions.

All of it is ordinary NumPy, so a budget can be traced through it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..tracing import Traced


class Scattered(NamedTuple):
    """A gradient that is `values` at these flat positions, which may repeat, and zero elsewhere."""

    positions: np.ndarray
    values: Any


def peek(value: Any) -> Any:
    """The plain numbers behind a value, or a tuple of values, that an outer trace may hold."""
    if type(value) is tuple:
        return tuple(map(peek, value))
    while type(value) is Traced:
        value = value.term[0]
    return value


def numbered(shape: tuple[int, ...], start: int = 0) -> np.ndarray:
    return peek(np.arange(start, start + math.prod(shape))).reshape(shape)


def total(parts: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """The sum of the gradients that reached one value."""
    dense = [part for part in parts if type(part) is not Scattered]
    if scattered := [part for part in parts if type(part) is Scattered]:
        positions, values = scattered[0]
        if len(scattered) > 1:
            positions, values = map(np.concatenate, zip(*scattered, strict=True))
        flat = np.zeros(math.prod(shape))
        if np.bincount(positions).max(initial=0) > 1:
            np.add.at(flat, positions, values)
        else:
            flat[positions] = values  # nothing is added, so nothing may be rounded
        dense.append(flat.reshape(shape))
    return sum(dense[1:], dense[0]) if dense else np.zeros(shape)


def unbroadcast(g: Any, shape: tuple[int, ...]) -> Any:
    """`g` summed over the axes along which an operand of this shape was repeated."""
    if g.shape == shape:
        return g
    if g.ndim < len(shape):
        g = g.reshape((1,) * (len(shape) - g.ndim) + g.shape)
    padded = (1,) * (g.ndim - len(shape)) + shape
    if axes := tuple(axis for axis, n in enumerate(padded) if n == 1 and g.shape[axis] != 1):
        g = g.sum(axes, keepdims=True)
    return np.broadcast_to(g, padded).reshape(shape)


def of_reduction(ufunc: np.ufunc, g: Any, y: Any, x: Any, axes: tuple[int, ...]) -> Any:
    kept = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
    g = g.reshape(kept)
    if ufunc is np.add or not x.size:
        return np.broadcast_to(g, x.shape)
    if ufunc is np.multiply:
        return g * _product_of_others(x, axes)
    wins = peek(x) == peek(y).reshape(kept)
    return np.where(wins, g / wins.sum(axes, keepdims=True), 0.0)


def _product_of_others(x: Any, axes: tuple[int, ...]) -> Any:
    # Dividing the whole product by each factor would fail on a zero.
    last = range(-len(axes), 0)
    moved = np.moveaxis(x, axes, last)
    rows = moved.reshape(*moved.shape[: x.ndim - len(axes)], -1)
    before, after = (
        np.cumulative_prod(part, axis=-1, include_initial=True)[..., :-1]
        for part in (rows, rows[..., ::-1])
    )
    return np.moveaxis((before * after[..., ::-1]).reshape(moved.shape), last, axes)


def of_scan(ufunc: np.ufunc, g: Any, y: Any, x: Any, axis: int) -> Any:
    if ufunc is np.add:
        return np.flip(np.cumsum(np.flip(g, axis), axis), axis)
    if ufunc is np.multiply:
        return of_scan(np.add, g * y, y, x, axis) / x
    leaders = np.maximum.accumulate(np.where(peek(x) == peek(y), numbered(x.shape), 0), axis)
    return Scattered(leaders.ravel(), g.ravel())


def of_contraction(spec: str, g: Any, operands: Sequence[Any], position: int) -> Any:
    inputs, output = spec.split("->")
    words, others = inputs.split(","), list(operands)
    own, shape = words.pop(position), others.pop(position).shape
    distinct = "".join(dict.fromkeys(own))
    shared = "".join(letter for letter in distinct if letter in "".join([output, *words]))
    # Planning the order takes longer than a small product does.
    is_large = g.size * math.prod(shape) > 2**16
    g = np.einsum(f"{','.join([output, *words])}->{shared}", g, *others, optimize=is_large)
    g = g.reshape([g.shape[shared.index(letter)] if letter in shared else 1 for letter in distinct])
    if distinct == own:
        return unbroadcast(g, shape)
    diagonal = np.einsum(f"{own}->{distinct}", numbered(shape))
    return Scattered(diagonal.ravel(), unbroadcast(g, diagonal.shape).ravel())
