"""The Triton kernels of `cuda`, interpreted on the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .base import Place
from .tuning import pinned

if TYPE_CHECKING:
    from ..engine.buffer import Buffer


@cache
def missing_package() -> str | None:
    for package, name in (("torch", "torch"), ("triton", "Triton")):
        if not find_spec(package):
            return f"{name} is not installed; the extra `cuda` brings it"
    return None


class CudaSim(Place):
    kernel_place = "cuda"
    arrays = "torch"
    kinds = ("torch",)
    simulated = True

    def missing(self) -> str | None:
        return missing_package()

    def device(self) -> str:
        return f"no GPU: simulated with Triton {version('triton')}"

    def run(self, call: Callable[[], Any], buffers: Sequence[Buffer], arrays: str) -> Any:
        from .simulator import simulating

        with simulating(), pinned():
            return call()
