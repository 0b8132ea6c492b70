"""Counting wrong elements in the cells of an `ErrorMap`."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from ..report.difference import ErrorMap

_MOST_CELLS = (8, 16, 64)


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

    def cell_of(self, flat: Any) -> Any:
        """The flat cell of each flat index, for NumPy or torch."""
        if self.cell == (1, 1, 1):
            return flat
        _, rows, columns = self.extent
        line = flat // columns
        cell = line // (rows * self.cell[0]) * self.cells[1] + line % rows // self.cell[1]
        return cell * self.cells[2] + flat % columns // self.cell[2]

    def count(self, flat: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell_of(flat), minlength=self.size)

    def add_mask(self, counts: np.ndarray, mask: np.ndarray, block: Sequence[slice]) -> None:
        """Add to `counts` the mask of one block, whose axes are in the tensor's own order."""
        *leading, rows, columns = [slice(0, 1)] * (3 - len(block)) + list(block)
        slices = np.arange(leading[0].start, leading[0].stop)
        for length, piece in zip(self.shape[1:], leading[1:], strict=False):
            slices = np.add.outer(slices * length, np.arange(piece.start, piece.stop)).ravel()
        sums = mask.view(np.uint8).reshape(slices.size, -1, columns.stop - columns.start)
        where: list[Any] = [0, 0, 0]
        starts: Any
        most = 1
        for axis in sorted(range(3), key=lambda axis: -sums.strides[axis]):
            if axis:
                piece, step = (rows, columns)[axis - 1], self.cell[axis]
                where[axis] = slice(piece.start // step, (piece.stop - 1) // step + 1)
                starts = [0, *range(step - piece.start % step, piece.stop - piece.start, step)]
            else:
                edges = slices.searchsorted(np.arange(self.cells[0] + 1) * self.cell[0])
                where[0] = np.flatnonzero(edges[1:] > edges[:-1])
                starts = edges[where[0]]
            if len(starts) < sums.shape[axis]:
                most *= min(sums.shape[axis], self.cell[axis])
                sums = _segment_sums(sums, axis, starts, np.min_scalar_type(most))
        counts.reshape(self.cells)[tuple(where)] += sums.astype(counts.dtype)

    def as_map(self, counts: np.ndarray) -> ErrorMap:
        return ErrorMap(self.extent, self.cell, counts.reshape(self.cells).tolist())


def _segment_sums(array: np.ndarray, axis: int, starts: list[int], dtype: np.dtype) -> np.ndarray:
    if abs(array.strides[axis]) == array.itemsize:
        return np.add.reduceat(array, starts, axis, dtype)
    # Along a slow axis, `reduceat` would walk against the memory order.
    parts = np.split(array, starts[1:], axis) if len(starts) > 1 else [array]
    return np.concatenate([np.add.reduce(part, axis, dtype, keepdims=True) for part in parts], axis)


grid_for = lru_cache(maxsize=256)(Grid)
