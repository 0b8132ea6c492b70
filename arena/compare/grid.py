"""Counting wrong elements in the cells of an `ErrorMap`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from ..arrays import to_numpy
from ..report.difference import ErrorMap

_MOST_CELLS = (8, 16, 64)
SegmentSums = Callable[[Any, int, list[int], np.dtype], Any]


def segment_sums(array: np.ndarray, axis: int, starts: list[int], dtype: np.dtype) -> np.ndarray:
    if abs(array.strides[axis]) <= 16 * array.itemsize:
        return np.add.reduceat(array, starts, axis, dtype)
    # Along a slow axis, `reduceat` would walk against the memory order.
    parts = np.split(array, starts[1:], axis) if len(starts) > 1 else [array]
    return np.concatenate([np.add.reduce(part, axis, dtype, keepdims=True) for part in parts], axis)


class Grid:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = (1, 1, 1)[len(shape) :] + shape
        self.extent = (prod(self.shape[:-2]), self.shape[-2], self.shape[-1])
        # Powers of two, so that a kernel's tiles show as whole cells.
        self.cell: Any = tuple(
            1 << ((length - 1) // most).bit_length()
            for length, most in zip(self.extent, _MOST_CELLS, strict=True)
        )
        self.cells = tuple(-(-n // step) for n, step in zip(self.extent, self.cell, strict=True))
        self.size = prod(self.cells)

    def _cell_of(self, flat: np.ndarray) -> np.ndarray:
        """The flat cell of each flat index."""
        if self.cell == (1, 1, 1):
            return flat
        _, rows, columns = self.extent
        line = flat // columns
        cell = line // (rows * self.cell[0]) * self.cells[1] + line % rows // self.cell[1]
        return cell * self.cells[2] + flat % columns // self.cell[2]

    def count(self, flat: np.ndarray) -> np.ndarray:
        return np.bincount(self._cell_of(flat), minlength=self.size)

    def add_block(
        self,
        counts: np.ndarray,
        block: Sequence[slice],
        mask: Any,
        add_up: SegmentSums = segment_sums,
    ) -> None:
        """Add to `counts` one block's uint8 mask, in the tensor's own axes. None is all ones."""
        *leading, rows, columns = [slice(0, 1)] * (3 - len(block)) + list(block)
        axes: list[tuple[Any, list[int]]] = [
            self._slices_by_cell(leading),
            _by_cell(rows, self.cell[1]),
            _by_cell(columns, self.cell[2]),
        ]
        where, edges = zip(*axes, strict=True)
        if mask is None:
            deep, high, wide = ([b - a for a, b in pairwise(along)] for along in edges)
            sums = np.array([[[d * h] for h in high] for d in deep]) * wide
        else:
            sums, most = mask.reshape([along[-1] for along in edges]), 1
            strides = getattr(sums, "strides", (2, 1, 0))
            for axis in sorted(range(3), key=lambda axis: -strides[axis]):
                if len(starts := edges[axis][:-1]) < sums.shape[axis]:
                    most *= min(sums.shape[axis], self.cell[axis])
                    sums = add_up(sums, axis, starts, np.min_scalar_type(most))
        counts.reshape(self.cells)[where] += to_numpy(sums).astype(counts.dtype)

    def _slices_by_cell(self, leading: list[slice]) -> tuple[Any, list[int]]:
        if len(leading) == 1:
            return _by_cell(leading[0], self.cell[0])
        slices = np.arange(leading[0].start, leading[0].stop)
        for length, piece in zip(self.shape[1:], leading[1:], strict=False):
            slices = np.add.outer(slices * length, np.arange(piece.start, piece.stop)).ravel()
        edges = slices.searchsorted(np.arange(self.cells[0] + 1) * self.cell[0])
        cells = np.flatnonzero(edges[1:] > edges[:-1])
        return cells, [*edges[cells].tolist(), slices.size]

    def as_map(self, counts: np.ndarray) -> ErrorMap:
        return ErrorMap(self.extent, self.cell, counts.reshape(self.cells).tolist())


def _by_cell(piece: slice, step: int) -> tuple[slice, list[int]]:
    """The cells that a piece of an axis touches, and their edges within that piece."""
    length = piece.stop - piece.start
    edges = [0, *range(step - piece.start % step, length, step), length]
    return slice(piece.start // step, (piece.stop - 1) // step + 1), edges


grid_for = lru_cache(maxsize=256)(Grid)
