"""Walking large arrays in cache-sized blocks, on several threads."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, TypeVar

import numpy as np

from .scratch import BUFFER_BYTES, MAX_THREADS, Scratch

Block = tuple[slice, ...]
Result = TypeVar("Result")

SMALL = 4096  # up to this many elements, allocating is cheaper than walking
THREADED = 2**21  # elements from which threads earn their start
_SHORT_ROW = 12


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


@lru_cache(maxsize=32)
def _plan(
    shape: tuple[int, ...], first: tuple[int, ...], second: tuple[int, ...], size: int
) -> tuple[list[int], int | None, list[Block]]:
    """For two sets of strides: the order of axes, where the second runs across, and the blocks."""
    order = memory_order(shape, first)
    inner = memory_order(shape, second)[-1]
    is_crossed = inner != order[-1] and second[order[-1]] != 0
    if not is_crossed and len(shape) > 1:
        rows, columns = order[-2:]
        has_gaps = any(steps[rows] != steps[columns] * shape[columns] for steps in (first, second))
        if has_gaps and shape[columns] < min(_SHORT_ROW, shape[rows]):
            order[-2:] = columns, rows  # or NumPy would start a loop for each short row
    along = order.index(inner)
    # Where the two are laid out differently, tiles keep both in the cache.
    return order, along if is_crossed else None, cut([shape[axis] for axis in order], size, along)


class Walk:
    """Arrays of one shape, with their axes in the memory order of the first."""

    def __init__(self, arrays: Sequence[np.ndarray], itemsize: int) -> None:
        first, second = arrays[:2]
        size = BUFFER_BYTES // itemsize
        self.order, self._across, self.blocks = _plan(
            first.shape, first.strides, second.strides, size
        )
        self.arrays = [np.asarray(array).transpose(self.order) for array in arrays]

    def pair(self, block: Block, scratch: Scratch) -> tuple[np.ndarray, np.ndarray]:
        """One block of the first two arrays. It spoils the buffers."""
        first, second = self.arrays[0][block], self.arrays[1][block]
        return first, second if self._across is None else scratch.turned(second, self._across)

    def share(self, work: Callable[[list[Block]], Result]) -> list[Result]:
        """The results of `work` on consecutive runs of blocks, one run to a thread.

        Floating-point warnings must be off, and are off in the threads.
        """
        if self.arrays[0].size < THREADED or (count := min(_cores(), MAX_THREADS)) == 1:
            return [work(self.blocks)]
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
