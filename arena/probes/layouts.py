"""Layouts: where the elements of a tensor lie in memory."""

import numpy as np

from ..errors import unknown

DENSE = "dense"
# Stride 0 along these axes. The values must repeat there, so outputs never get these.
REPEATED = {"repeated rows": (0,), "repeated columns": (-1,), "repeated scalar": None}
STRIDED = ("transposed", "stepped", "pitched", "offset", "sliced", "channels-last", "column-major")
FAR = "far"  # the last element lies more than 2^31 elements after the first
REVERSED = "reversed"  # a negative stride along the last axis, which only NumPy can express
_EXPLICIT = "strides "


def permitted(*, contiguous: bool, unit_stride: bool, aligned: bool, written: bool) -> list[str]:
    layouts = [*STRIDED] if written else [*STRIDED, *REPEATED]
    if contiguous:
        layouts = ["offset"]
    elif unit_stride:
        layouts = [n for n in layouts if n in ("pitched", "offset", "sliced", "repeated rows")]
    return [name for name in layouts if not (aligned and name in ("offset", "sliced"))]


def repeated_axes(layout: str, rank: int) -> tuple[int, ...]:
    if layout not in REPEATED or rank == 0:
        return ()
    return tuple(axis % rank for axis in REPEATED[layout] or range(rank))


def first_along(array: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return array[(*(slice(1 if axis in axes else None) for axis in range(array.ndim)), ...)]


def of_array(array: np.ndarray) -> str:
    """The layout that reproduces the strides and the alignment of a user's array."""
    offset = array.ctypes.data % 16 // array.itemsize if array.size else 0
    if (array.flags.c_contiguous and not offset) or any(s % array.itemsize for s in array.strides):
        return DENSE
    return f"{_EXPLICIT}{','.join(str(s // array.itemsize) for s in array.strides)} +{offset}"


def arrange(layout: str, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """The strides, and the distance of the first element from an aligned address, in elements."""
    rank = len(shape)
    order, room, step, offset = list(range(rank)), list(shape), 1, 0
    if layout == DENSE:
        pass
    elif layout.startswith(_EXPLICIT):
        listed, distance = layout.removeprefix(_EXPLICIT).split(" +")
        return tuple(int(stride) for stride in listed.split(",") if stride), int(distance)
    elif layout == "offset":
        offset = 1
    elif layout == "stepped":
        step = 2
    elif layout == "transposed":
        order[-2:] = order[-2:][::-1]
    elif layout == "column-major":
        order.reverse()
    elif layout == "channels-last":
        order[1:] = order[2:] + order[1:2]
    elif layout == "pitched":
        room[-1:] = [n + 16 - n % 16 for n in shape[-1:]]
    elif layout == "sliced":
        room, offset = [n + 1 + axis % 2 * 2 for axis, n in enumerate(shape)], 3
    elif layout in REPEATED:
        order = [axis for axis in order if axis not in repeated_axes(layout, rank)]
    elif layout not in (FAR, REVERSED):
        raise unknown("layout", layout, [DENSE, *STRIDED, *REPEATED])
    strides = [0] * rank
    for axis in reversed(order):
        strides[axis] = step
        step *= room[axis] or 1
    if layout == REVERSED and rank:
        strides[-1] = -1
    if layout == FAR and (long := [axis for axis in order if shape[axis] > 2]):
        # With three or more rows each stride fits in 32 bits, and only the product overflows.
        strides[long[0]] = (2**31 // (shape[long[0]] - 1) + 4096) // 64 * 64
    return tuple(strides), offset
