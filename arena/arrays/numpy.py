"""NumPy arrays. The other kinds override what differs for them."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ..engine.buffer import Buffer

_NOTHING = nullcontext()


class Backwards(np.ndarray):
    """A view with a negative stride. Given one by DLPack, torch 2.13 aborts the process."""

    def __dlpack__(self, **options: Any) -> Any:
        if min(self.strides, default=0) < 0:
            raise BufferError("torch cannot take a negative stride")
        return super().__dlpack__(**options)


class Kind:
    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def from_numpy(self, array: np.ndarray) -> Any:
        return array

    def full_precision(self) -> AbstractContextManager[Any]:
        return _NOTHING

    def mode_for(self, buffers: Collection[Buffer]) -> AbstractContextManager[Any]:
        """The settings of the library under which a kernel gets these buffers, and runs."""
        return _NOTHING

    def on_host(self, buffer: Buffer) -> Any:
        """The elements of `buffer`, in its own memory if the library can express that."""
        return buffer.view

    def on_gpu(self, buffer: Buffer, memory: Any, last: Any) -> Any:
        """The same in `memory`, a torch tensor of the storage's bytes. `last` may be used again."""
        raise NotImplementedError

    def on_stream(self, stream: Any, *, poison: bool) -> AbstractContextManager[Any]:
        """A context in which the library works on this torch stream, which is torch's current.

        With `poison`, the memory that it allocates holds no earlier result.
        """
        return _NOTHING

    def wait(self, result: Any) -> None:
        """Wait for work that the library itself has queued, as it does before any use."""


KIND = Kind()
