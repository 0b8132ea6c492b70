"""Walking large arrays in cache-sized blocks, with reused buffers, on several threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from math import prod
from typing import Any, TypeVar

import numpy as np

Block = tuple[slice, ...]
Result = TypeVar("Result")

SMALL = 4096  # up to this many elements, allocating is cheaper than walking
BUFFER_BYTES = 2**20  # smaller blocks leave threads queueing for the interpreter lock
THREADED = 2**21  # elements from which threads earn their start
_MAX_THREADS = 2  # each needs up to 8 MiB


def memory_order(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The axes from slowest to fastest in memory."""
    return sorted(
        range(len(shape)),
        key=lambda axis: (shape[axis] > 1 and strides[axis] != 0, -abs(strides[axis])),
    )


def cut(shape: Sequence[int], size: int, also_along: int = -1) -> list[Block]:
    """Blocks of at most `size` elements, long in the last axes and in `also_along`."""
    steps = [1] * len(shape)
    steps[also_along] = min(shape[also_along], 512, size)
    for axis in reversed(range(len(shape))):
        steps[axis] = min(shape[axis], size // (prod(steps) // steps[axis]))
    pieces = (
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=True)
    )
    return list(product(*pieces))


class Walk:
    """Arrays of one shape, with their axes in the memory order of the first."""

    def __init__(self, arrays: Sequence[np.ndarray], itemsize: int) -> None:
        arrays = [np.asarray(array).reshape(array.shape or 1) for array in arrays]
        first, second = arrays[:2]
        self.order = memory_order(first.shape, first.strides)
        self.arrays = [array.transpose(self.order) for array in arrays]
        # Where the two are laid out differently, tiles keep both in the cache.
        other = self.order.index(memory_order(second.shape, second.strides)[-1])
        self.blocks = cut(self.arrays[0].shape, BUFFER_BYTES // itemsize, other)

    def share(self, work: Callable[[list[Block]], Result]) -> list[Result]:
        """The results of `work` on consecutive runs of blocks, one run to a thread."""
        first = self.arrays[0]
        # Gathering stepped elements takes several times as long as a plain pass.
        is_worth_it = first.size * (1 if first.strides[-1] == first.itemsize else 2) >= THREADED
        count = min(_cores(), _MAX_THREADS) if is_worth_it else 1
        length = -(-len(self.blocks) // count)
        results: list[Any] = [None] * count
        errors: list[BaseException] = []

        def run(turn: int) -> None:
            try:
                with np.errstate(all="ignore"):
                    results[turn] = work(self.blocks[turn * length : (turn + 1) * length])
            except BaseException as error:
                errors.append(error)

        threads = [threading.Thread(target=run, args=[n], daemon=True) for n in range(1, count)]
        for thread in threads:
            thread.start()
        run(0)
        for thread in threads:
            if not errors:
                thread.join()
        if errors:
            raise errors[0]
        return results


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    """The memory behind `Buffers`."""

    def __init__(self) -> None:
        pitch = BUFFER_BYTES + 768  # so that the buffers do not share cache sets
        memory = np.empty(4 * pitch + pitch // 2 + 64, np.uint8)
        memory = memory[-memory.ctypes.data % 64 :]
        starts = [0, pitch, 2 * pitch, 3 * pitch, 4 * pitch, 4 * pitch + pitch // 4]
        self._rows = [memory[start:] for start in starts]
        self._views: dict[tuple[tuple[int, ...], np.dtype], Buffers] = {}

    def buffers(self, shape: tuple[int, ...], dtype: np.dtype) -> Buffers:
        if (shape, dtype) not in self._views:
            if len(self._views) > 64:
                self._views.clear()
            views = self._views[shape, dtype] = Buffers()
            views.actual, views.expected, views.error, views.spare = (
                np.ndarray(shape, dtype, row) for row in self._rows[:4]
            )
            views.wrong, views.flags = (np.ndarray(shape, bool, row) for row in self._rows[4:])
        return self._views[shape, dtype]


_idle: list[Scratch] = []


@contextmanager
def borrow_scratch() -> Iterator[Scratch]:
    """Scratch that nobody else holds. Fresh pages would cost more than a comparison."""
    try:
        scratch = _idle.pop()
    except IndexError:
        scratch = Scratch()
    try:
        yield scratch
    finally:
        if len(_idle) < _MAX_THREADS:
            _idle.append(scratch)
