"""Buffers on mapped pages: for offsets beyond 2^31, and for overruns that fault at once."""

import ctypes
import mmap
import sys

import numpy as np

from ..errors import UsageError
from .buffer import Buffer

# Python names this flag from 3.13 on. Without it Linux refuses more than the machine's memory.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


def _map(nbytes: int) -> np.ndarray:
    try:
        pages = mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    except (OSError, AttributeError) as error:
        raise UsageError(f"cannot map {nbytes:,} bytes of address space: {error}") from error
    return np.frombuffer(pages, np.uint8)


class FencedBuffer(Buffer):
    """Its last element is the last before a page that may be neither read nor written."""

    alignment = 1

    def _allocate(self, band: int) -> np.ndarray:
        nbytes = self.start + self.span + -self.span % self.alignment
        room = _map(nbytes + -nbytes % mmap.PAGESIZE + mmap.PAGESIZE)
        end = len(room) - mmap.PAGESIZE
        fence = ctypes.c_void_p(room.ctypes.data + end)
        if ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0):
            raise UsageError("protect_pages: the system refused to protect a page")
        return room[end - nbytes : end]


class AlignedFencedBuffer(FencedBuffer):
    alignment = 16


class FarBuffer(Buffer):
    """Only the pages under its elements are ever touched, so it has no guard bands.

    As much address space lies before it as in it: an offset that wraps around reads zeros there.
    """

    def _allocate(self, band: int) -> np.ndarray:
        self.start = self.offset = self.span + -self.span % mmap.PAGESIZE
        return _map(self.start + self.span + band)

    def fill(self, poison: int, values: np.ndarray | None) -> None:
        if values is None:
            self.view.view(self._words.dtype)[...] = self._poisons[poison]
        else:
            self.view[...] = values
        self._sealed = bytearray(self.view.tobytes())

    def is_untouched(self) -> bool:
        return self._sealed == self.view.tobytes()

    def _sealed_view(self) -> np.ndarray:
        return np.frombuffer(self._sealed, self.view.dtype).reshape(self.view.shape)
