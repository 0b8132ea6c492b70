"""The memory of one operand: its elements, and poison around and between them."""

from functools import cache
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


class Buffer:
    """`view` is the tensor. It starts `offset` bytes into `storage`, which has the guard bands."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, layout: str) -> None:
        self.layout = layout
        self.handle: Any = None  # the place's own
        size = dtype.itemsize
        strides, misalignment = layouts.arrange(layout, shape)
        reaches = [] if 0 in shape else [(n - 1) * s for n, s in zip(shape, strides, strict=True)]
        before = -sum([reach for reach in reaches if reach < 0])
        self.span = 0 if 0 in shape else (sum(map(abs, reaches)) + 1) * size
        # Room for a stray row, too.
        band = max(_BAND, min(self.span, 2**16) // _ALIGNMENT * _ALIGNMENT)
        self.start = band + (-before * size) % _ALIGNMENT + misalignment * size
        self.offset = self.start + before * size
        self.storage = self._allocate(band)
        self.view: np.ndarray = np.ndarray(
            shape, dtype, self.storage, self.offset, tuple([s * size for s in strides])
        )
        self._words = self.storage.view(poisons(dtype)[0].dtype)
        self._sealed = b""

    def _allocate(self, band: int) -> np.ndarray:
        nbytes = self.start + self.span + band
        room = np.empty(nbytes + _ALIGNMENT, np.uint8)
        skip = -room.__array_interface__["data"][0] % _ALIGNMENT
        return room[skip : skip + nbytes]

    def fill(self, poison: int, values: np.ndarray | None) -> None:
        self._words.fill(poisons(self.view.dtype)[poison])
        if values is not None:
            self.view[...] = values
        self._sealed = self._contents()

    def is_untouched(self) -> bool:
        return self._contents() == self._sealed

    def take(self) -> np.ndarray:
        """The elements as the kernel left them. They are reset, so that any other write shows."""
        result = self.view.copy()
        self.view[...] = self._sealed_view()
        return result

    def _contents(self) -> bytes:
        return self.storage.tobytes()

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


def holds_poison(array: np.ndarray, poison: int) -> np.ndarray:
    pattern = poisons(array.dtype)[poison]
    return np.asarray(array.view(pattern.dtype) == pattern)
