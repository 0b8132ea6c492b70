"""An NVIDIA GPU. Buffers are mirrored on it, guard bands and all."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from ..arrays import has_strides
from .base import Place
from .cuda_sim import missing_package

if TYPE_CHECKING:
    from ..engine.buffer import Buffer
    from .gpu import Gpu


@cache
def _gpus() -> int | str:
    """How many GPUs kernels can use, or why there is none. Importing torch comes last."""
    if reason := missing_package():
        return reason
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "no GPU: the NVIDIA driver is not installed"
    import torch
    import triton

    if triton.knobs.runtime.interpret:
        return "TRITON_INTERPRET is set, so no kernel would reach the GPU; cuda-sim needs no flag"
    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA"
    return torch.cuda.device_count() if torch.cuda.is_available() else "no GPU is visible"


class Cuda(Place):
    kernel_place = "cuda"
    arrays = "torch"
    kinds = ("torch", "cupy", "jax")

    def missing(self) -> str | None:
        count = _gpus()
        if isinstance(count, str):
            return count
        return None if self.index < count else f"there is no GPU {self.index}, only {count} in all"

    @cached_property
    def index(self) -> int:
        """Plain `cuda` deals the GPUs out to pytest-xdist's workers."""
        if ":" in self.name:
            return int(self.name.partition(":")[2])
        worker = re.search(r"\d+$", os.environ.get("PYTEST_XDIST_WORKER", ""))
        return int(worker[0]) % int(_gpus()) if worker else 0

    @cached_property
    def _gpu(self) -> Gpu:
        from .gpu import Gpu

        return Gpu(self.index)

    def device(self) -> str:
        return self.name if self.missing() else self._gpu.name

    def bind(self, buffer: Buffer, arrays: str) -> Any:
        return self._gpu.bind(buffer, arrays)

    def run(self, call: Callable[[], Any], buffers: Sequence[Buffer], arrays: str) -> Any:
        return self._gpu.run(call, buffers, arrays)

    def stream_tests(self, arrays: str) -> Iterator[tuple[AbstractContextManager[Any], str]]:
        # JAX lets nobody choose its streams, and orders them itself.
        return self._gpu.stream_tests() if has_strides(arrays) else iter(())

    def time(self, call: Callable[[], Any]) -> float:
        return self._gpu.time(call)

    def is_broken(self) -> bool:
        return "_gpu" in vars(self) and self._gpu.is_broken()
