"""CuPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import cupy
import numpy as np

from ..errors import UnsupportedError
from .numpy import Kind

if TYPE_CHECKING:
    from ..engine.buffer import Buffer


class CuPy(Kind):
    def to_numpy(self, array: Any) -> np.ndarray:
        return array.get()

    def from_numpy(self, array: np.ndarray) -> Any:
        return cupy.asarray(array)

    def on_gpu(self, buffer: Buffer, memory: Any, last: Any) -> Any:
        view = buffer.view
        if last is not None and last.shape == view.shape:
            return last
        whole = cupy.cuda.UnownedMemory(
            memory.data_ptr(), memory.numel(), memory, memory.device.index
        )
        first = cupy.cuda.MemoryPointer(whole, buffer.offset)
        try:
            return cupy.ndarray(view.shape, view.dtype, first, view.strides)
        except (TypeError, ValueError) as error:
            raise UnsupportedError(f"CuPy cannot hold this {view.dtype} tensor: {error}") from None

    @contextmanager
    def on_stream(self, stream: Any, *, poison: bool) -> Iterator[None]:
        index = stream.device.index
        with cupy.cuda.Device(index):
            if hasattr(cupy.cuda.Stream, "from_external"):  # CuPy 14 deprecates the other way
                own = cupy.cuda.Stream.from_external(stream)
            else:
                own = cupy.cuda.ExternalStream(stream.cuda_stream, index)
            allocate = cupy.cuda.get_allocator()
            allocator = partial(_poisoned, allocate) if poison else allocate
            with own, cupy.cuda.using_allocator(allocator):
                yield


def _poisoned(allocate: Any, nbytes: int) -> Any:
    memory, stream = allocate(nbytes), cupy.cuda.get_current_stream()
    if nbytes and not stream.is_capturing():
        memory.memset_async(0xFF, nbytes, stream)
        stream.synchronize()  # it may be written on a stream that has already waited for this one
    return memory


KIND = CuPy()
