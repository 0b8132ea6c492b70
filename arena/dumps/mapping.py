"""What the readers share: tensors are mapped from their files, when asked for."""

from collections.abc import Callable, Sequence
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

# A file's tensors by name. One that has no name of its own is called "".
Tensors = dict[str, Callable[[], np.ndarray]]


class Unreadable(Exception):
    """What is wrong with a file. The caller adds which file it is."""


def checked_shape(shape: Any) -> tuple[int, ...]:
    if not isinstance(shape, list | tuple) or not all(type(n) is int and n >= 0 for n in shape):
        raise Unreadable(f"its header has the impossible shape {shape!r:.80}")
    return tuple(shape)


def check_size(dtype: np.dtype, shape: Sequence[int], available: int) -> None:
    needed = prod(shape) * dtype.itemsize
    if needed != available:
        fault = "truncated" if available < needed else "too long"
        raise Unreadable(
            f"it is {fault}: {dtype.name} of shape {tuple(shape)} takes {needed:,} bytes, "
            f"but there are {max(available, 0):,}"
        )


def mapped(
    file: Path | BinaryIO, offset: int, dtype: np.dtype, shape: tuple[int, ...], order: Any = "C"
) -> np.ndarray:
    if not prod(shape):
        return np.empty(shape, dtype)
    memory = np.memmap(file, np.uint8, "r", offset, prod(shape) * dtype.itemsize)
    return np.ndarray(shape, dtype, memory, order=order)
