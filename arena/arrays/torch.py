"""torch tensors."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..dtypes import name_of
from .numpy import Kind

if TYPE_CHECKING:
    from ..engine.buffer import Buffer

# torch hands ml_dtypes' types over only as bits.
_BITS = {1: torch.uint8, 2: torch.int16}


def _is_extra(name: str) -> bool:
    return name.startswith(("bfloat16", "float8"))


@cache
def _extra_dtype(dtype: Any) -> Any:
    """ml_dtypes' type for a torch dtype, or None where NumPy has its own."""
    if not _is_extra(name := str(dtype).removeprefix("torch.")):
        return None
    import ml_dtypes

    return getattr(ml_dtypes, name)


class Torch(Kind):
    def to_numpy(self, array: Any) -> np.ndarray:
        if array.layout is not torch.strided:
            array = array.to_dense()
        if extra := _extra_dtype(array.dtype):
            bits = array.detach().resolve_neg().view(_BITS[array.element_size()])
            return bits.numpy(force=True).view(extra)
        return array.numpy(force=True)

    def from_numpy(self, array: np.ndarray) -> Any:
        array = np.asarray(array)
        if not array.flags.writeable or min(array.strides, default=0) < 0:
            array = array.copy()  # torch has neither
        if _is_extra(name := name_of(array.dtype)):
            return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))
        return torch.from_numpy(array)

    def mode_for(self, buffers: Collection[Buffer]) -> AbstractContextManager[Any]:
        """Past eight compilations `torch.compile` would run the plain function, unnoticed."""
        if dynamo := sys.modules.get("torch._dynamo"):
            return dynamo.config.patch(recompile_limit=2**16, accumulated_recompile_limit=2**16)
        return super().mode_for(buffers)

    def on_host(self, buffer: Buffer) -> Any:
        if not _is_as_bound(buffer.handle, buffer):
            buffer.handle = _view(buffer, torch.from_numpy(buffer.storage))
        return _refilled(buffer.handle)

    def on_gpu(self, buffer: Buffer, memory: Any, last: Any) -> Any:
        return _refilled(last if _is_as_bound(last, buffer) else _view(buffer, memory))


def _strides(view: np.ndarray) -> tuple[int, ...]:
    return tuple([stride // view.itemsize for stride in view.strides])


def _view(buffer: Buffer, memory: Any) -> Any:
    view = buffer.view
    if min(view.strides, default=0) < 0:
        return KIND.from_numpy(view).to(memory.device)
    tensor = torch.empty(0, dtype=getattr(torch, name_of(view.dtype)), device=memory.device)
    offset = memory.storage_offset() + buffer.offset
    return tensor.set_(
        memory.untyped_storage(), offset // view.itemsize, view.shape, _strides(view)
    )


def _is_as_bound(tensor: Any, buffer: Buffer) -> bool:
    """A kernel may have called `unsqueeze_` or `requires_grad_`. That must not reach the next."""
    return (
        tensor is not None
        and not tensor.requires_grad
        and tensor.shape == buffer.view.shape
        and tensor.stride() == _strides(buffer.view)
    )


def _refilled(tensor: Any) -> Any:
    # Arena writes behind torch's back, and a cache that watches `_version` is a right one.
    torch.autograd.graph.increment_version(tensor)
    return tensor


KIND = Torch()
