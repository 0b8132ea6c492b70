"""The memory of one operand: its elements, and poison around and between them."""

import ctypes
from functools import cache, lru_cache
from typing import Any

import numpy as np

from .. import dtypes
from ..probes import layouts

_ALIGNMENT = 256  # what cudaMalloc gives
_BAND = 512  # bytes on each side, at least


@cache
def poisons(dtype: np.dtype) -> tuple[Any, Any]:
    """Two bit patterns. The first spreads through arithmetic; the second wins in `max`."""
    size = dtype.itemsize
    if dtypes.is_float(dtype):
        nan, large = (
            np.array([np.nan, dtypes.format_of(dtype).largest * 0.7]).astype(dtype).view(f"u{size}")
        )
        # The payload tells it from a NaN that the kernel computed.
        return nan | (0x2D if size > 1 else 0), large
    if dtype.kind == "b":
        return np.uint8(1), np.uint8(0)
    first, second = np.frombuffer(b"\xa5" * size + b"\x5a" * size, f"u{size}")
    return first, second


@lru_cache(maxsize=1024)
def _geometry(
    shape: tuple[int, ...], size: int, layout: str
) -> tuple[tuple[int, ...], int, int, int, int]:
    """In bytes: the strides, a guard band, and a `Buffer`'s start, offset and span."""
    strides, misalignment = layouts.arrange(layout, shape)
    reaches = [] if 0 in shape else [(n - 1) * s for n, s in zip(shape, strides, strict=True)]
    before = -sum([reach for reach in reaches if reach < 0]) * size
    span = 0 if 0 in shape else (sum(map(abs, reaches)) + 1) * size
    # Room for a stray row, too.
    band = max(_BAND, min(span, 2**16) // _ALIGNMENT * _ALIGNMENT)
    start = band + -before % _ALIGNMENT + misalignment * size
    return tuple([stride * size for stride in strides]), band, start, start + before, span


class Buffer:
    """`view` is the tensor. It starts `offset` bytes into `storage`, which has the guard bands."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, layout: str) -> None:
        self.layout = layout
        self.handle: Any = None  # the place's own
        strides, band, self.start, self.offset, self.span = _geometry(shape, dtype.itemsize, layout)
        self.storage = self._allocate(band)
        self.view: np.ndarray = np.ndarray(shape, dtype, self.storage, self.offset, strides)
        self._poisons = poisons(dtype)
        self._words = self.storage.view(self._poisons[0].dtype)
        self._bytes = self.storage.data
        self._sealed = bytearray()  # the storage as it was filled

    def _allocate(self, band: int) -> np.ndarray:
        nbytes = self.start + self.span + band
        room = np.empty(nbytes + _ALIGNMENT, np.uint8)
        skip = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % _ALIGNMENT
        return room[skip : skip + nbytes]

    def fill(self, poison: int, values: np.ndarray | None) -> None:
        self._words.fill(self._poisons[poison])
        if values is not None:
            self.view[...] = values
        if self._sealed:
            memoryview(self._sealed)[:] = self._bytes  # fresh pages cost more than the copy
        else:
            self._sealed = bytearray(self._bytes)

    def is_untouched(self) -> bool:
        return self._sealed == self._bytes

    def reset_elements(self) -> None:
        """Undo what the kernel was to write, so that any other write shows."""
        self.view[...] = self._sealed_view()

    def _sealed_view(self) -> np.ndarray:
        view = self.view
        return np.ndarray(view.shape, view.dtype, self._sealed, self.offset, view.strides)

    def changed_elements(self) -> int:
        bits = self._words.dtype
        return int(np.count_nonzero(self.view.view(bits) != self._sealed_view().view(bits)))

    def stray_writes(self) -> str:
        """Where the storage was written outside the elements, in words."""
        changed = np.flatnonzero(self._words != np.frombuffer(self._sealed, self._words.dtype))
        first, end = (at // self.view.itemsize for at in (self.start, self.start + self.span))
        counts = {
            "before the start": int((changed < first).sum()),
            "between the elements": int(((changed >= first) & (changed < end)).sum()),
            "past the end": int((changed >= end).sum()),
        }
        return " and ".join(
            f"{count} element{'s' * (count > 1)} {where}"
            for where, count in counts.items()
            if count
        )


def same_bits(array: np.ndarray, other: np.ndarray) -> bool:
    if array.shape != other.shape or array.dtype != other.dtype:
        return False
    if array.size <= 2**13:
        return array.tobytes() == other.tobytes()
    bits = f"u{array.itemsize}"
    return np.array_equal(array.view(bits), other.view(bits))


def holds_poison(array: np.ndarray, poison: int) -> np.ndarray:
    pattern = poisons(array.dtype)[poison]
    return np.asarray(array.view(pattern.dtype) == pattern)
