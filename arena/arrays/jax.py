"""JAX arrays. They are dense and immutable, so a kernel gets copies."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from ..dtypes import is_float
from ..errors import UsageError
from .numpy import Kind

if TYPE_CHECKING:
    from ..engine.buffer import Buffer

# JAX would take three quarters of the GPU at its first use, which torch and other workers share.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Jax(Kind):
    def from_numpy(self, array: np.ndarray) -> Any:
        # JAX may keep the very memory that it is given.
        return jax.device_put(np.array(array, order="C"), jax.devices("cpu")[0])

    def full_precision(self) -> AbstractContextManager[Any]:
        return jax.enable_x64(True)

    def mode_for(self, buffers: Collection[Buffer]) -> AbstractContextManager[Any]:
        """64-bit mode changes what `jnp.zeros` gives, so mere indices do not switch it on."""
        views = [buffer.view for buffer in buffers]
        has_floats = any(is_float(view.dtype) for view in views)
        wide = [view for view in views if view.itemsize == 8]
        if any(not has_floats or is_float(view.dtype) or _needs_64_bits(view) for view in wide):
            return self.full_precision()
        return nullcontext()

    def on_host(self, buffer: Buffer) -> Any:
        return self.from_numpy(buffer.view)

    def on_gpu(self, buffer: Buffer, memory: Any, last: Any) -> Any:
        try:
            device = jax.devices("cuda")[memory.device.index]
        except RuntimeError as error:
            raise UsageError(f"this JAX cannot use the GPU: {error}") from None
        return jax.device_put(np.array(buffer.view, order="C"), device).block_until_ready()

    def wait(self, result: Any) -> None:
        jax.block_until_ready(result)


def _needs_64_bits(integers: np.ndarray) -> bool:
    return bool((integers.astype(f"{integers.dtype.kind}4") != integers).any())


KIND = Jax()
