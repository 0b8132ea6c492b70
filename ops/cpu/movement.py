"""Operators that move values and leave them as they are."""

import itertools
from collections.abc import Sequence

import numpy as np

import arena

from ._widening import in_float32

Integers = tuple[int, ...]


def _join(parts: Sequence[np.ndarray], axis: int, out: np.ndarray) -> None:
    start = 0
    for part in parts:
        stop = start + part.shape[axis]
        out.swapaxes(axis, 0)[start:stop] = part.swapaxes(axis, 0)
        start = stop


def _sources(length: int, before: int, after: int, mode: str) -> np.ndarray:
    """For each position of a padded axis, the one that it copies."""
    positions = np.arange(-before, length + after)
    last = length - 1
    return last - np.abs(last - np.abs(positions)) if mode == "reflect" else positions.clip(0, last)


def _diagonals(x: np.ndarray) -> np.ndarray:
    return np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]


@arena.kernel("expand")
def expand(x: np.ndarray, *, expand_times: Integers) -> np.ndarray:
    lengths = zip(x.shape, expand_times, strict=True)
    return x[np.ix_(*(np.arange(length * times) % length for length, times in lengths))]


@arena.kernel("transpose")
def transpose(x: np.ndarray, *, perm: Integers) -> np.ndarray:
    return np.moveaxis(x, perm, range(x.ndim)).copy()


@arena.kernel("concat")
def concat(x: list[np.ndarray], *, axis: int, out: np.ndarray) -> None:
    _join(x, axis, out)


@arena.kernel("stack")
def stack(x: list[np.ndarray], *, axis: int, out: np.ndarray) -> None:
    _join([np.expand_dims(part, axis) for part in x], axis, out)


@arena.kernel("split")
def split(x: np.ndarray, *, axis: int, num: int, sections: Integers) -> list[np.ndarray]:
    lengths = [x.shape[axis] // num] * num if num else sections
    edges = itertools.accumulate(lengths, initial=0)
    return [x.take(np.arange(*part), axis) for part in itertools.pairwise(edges)]


@arena.kernel("slice")
def slice_(
    x: np.ndarray, *, axes: Integers, starts: Integers, ends: Integers, steps: Integers
) -> np.ndarray:
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        x = x.take(np.arange(x.shape[axis])[start:end:step], axis)
    return x


@arena.kernel("pad")
def pad(x: np.ndarray, *, paddings: Integers, mode: str, pad_value: float) -> np.ndarray:
    top, bottom, left, right = paddings
    *batch, height, width = x.shape
    if mode != "constant":
        rows, columns = _sources(height, top, bottom, mode), _sources(width, left, right, mode)
        return x[..., rows[:, None], columns]
    out = np.full((*batch, top + height + bottom, left + width + right), pad_value, x.dtype)
    out[..., top : top + height, left : left + width] = x
    return out


@arena.kernel("flip")
def flip(x: np.ndarray, *, axes: Integers) -> np.ndarray:
    for axis in axes:
        x = x.take(np.arange(x.shape[axis] - 1, -1, -1), axis)
    return x


@arena.kernel("roll")
def roll(x: np.ndarray, *, shift: int, axis: int) -> np.ndarray:
    length = x.shape[axis]
    return x.take((np.arange(length) - shift) % length, axis)


@arena.kernel("tril")
def tril(x: np.ndarray, *, diagonal: int) -> np.ndarray:
    return np.where(_diagonals(x) <= diagonal, x, x.dtype.type(0))


@arena.kernel("triu")
def triu(x: np.ndarray, *, diagonal: int) -> np.ndarray:
    return np.where(_diagonals(x) >= diagonal, x, x.dtype.type(0))


@arena.kernel("gather")
def gather(x: np.ndarray, index: np.ndarray, *, axis: int) -> np.ndarray:
    return x.swapaxes(axis, 0)[index].swapaxes(0, axis)


@arena.kernel("scatter_add")
@in_float32
def scatter_add(x: np.ndarray, index: np.ndarray, updates: np.ndarray) -> np.ndarray:
    order = np.argsort(index)
    rows, starts = np.unique(index[order], return_index=True)
    out = x.copy()
    out[rows] += np.add.reduceat(updates[order], starts)
    return out


@arena.kernel("embedding")
def embedding(w: np.ndarray, ids: np.ndarray, *, padding_idx: int) -> np.ndarray:
    out = np.zeros((*ids.shape, w.shape[1]), w.dtype)
    used = ids != padding_idx
    out[used] = w.take(ids[used], 0)
    return out


@arena.kernel("one_hot")
def one_hot(x: np.ndarray, *, depth: int, to: str) -> np.ndarray:
    return (x[..., None] == np.arange(depth)).astype(to)
