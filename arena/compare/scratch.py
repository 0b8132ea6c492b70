"""Reused memory for the blocks of a walk. Fresh pages would cost more than a comparison."""

from typing import Any

import numpy as np

BUFFER_BYTES = 2**20  # smaller blocks leave threads queueing for the interpreter lock
MAX_THREADS = 2  # each needs up to 8 MiB
_CACHE_LINE = 64


class Buffers:
    """Outputs for one block's ufuncs. Where they are None, NumPy allocates."""

    actual: Any = None
    expected: Any = None
    error: Any = None
    spare: Any = None
    wrong: Any = None
    flags: Any = None


ALLOCATE = Buffers()


class Scratch:
    """The memory behind `Buffers`. Get it from `borrow_scratch`, in a `with` statement."""

    def __init__(self) -> None:
        pitch = BUFFER_BYTES + 768  # so that the buffers do not share cache sets
        memory = np.empty(4 * pitch + pitch // 2 + _CACHE_LINE, np.uint8)
        memory = memory[-memory.ctypes.data % _CACHE_LINE :]
        starts = [0, pitch, 2 * pitch, 3 * pitch, 4 * pitch, 4 * pitch + pitch // 4]
        self._rows = [memory[start:] for start in starts]
        self._views: dict[tuple[tuple[int, ...], np.dtype], Buffers] = {}
        self._turned: np.ndarray | None = None

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        if len(_idle) < MAX_THREADS:
            _idle.append(self)

    def buffers(self, shape: tuple[int, ...], dtype: np.dtype) -> Buffers:
        if (views := self._views.get((shape, dtype))) is None:
            if len(self._views) > 64:
                self._views.clear()
            views = self._views[shape, dtype] = Buffers()
            views.actual, views.expected, views.error, views.spare = (
                np.ndarray(shape, dtype, row) for row in self._rows[:4]
            )
            views.wrong, views.flags = (np.ndarray(shape, bool, row) for row in self._rows[4:])
        return views

    def turned(self, tile: np.ndarray, along: int) -> np.ndarray:
        """A dense copy of a tile that is laid out along another axis. It spoils the buffers."""
        if self._turned is None:
            self._turned = np.empty(BUFFER_BYTES, np.uint8)
        if (length := tile.shape[along]) >= _CACHE_LINE:
            # Rows a power of two apart evict each other from the cache, so pad them first.
            rows = tile.swapaxes(along, -1)
            pitch = length + _CACHE_LINE // tile.itemsize
            padded = np.ndarray((*rows.shape[:-1], pitch), tile.dtype, self._rows[0])[..., :length]
            np.copyto(padded, rows)
            tile = padded.swapaxes(along, -1)
        dense = np.ndarray(tile.shape, tile.dtype, self._turned)
        np.copyto(dense, tile)
        return dense


_idle: list[Scratch] = []


def borrow_scratch() -> Scratch:
    """Scratch that nobody else holds."""
    try:
        return _idle.pop()
    except IndexError:
        return Scratch()
