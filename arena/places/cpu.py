"""The host processor."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .base import Place

if TYPE_CHECKING:
    from ..engine.buffer import Buffer


class Cpu(Place):
    def device(self) -> str:
        return platform.machine()

    def run(self, call: Callable[[], Any], buffers: Sequence[Buffer], arrays: str) -> Any:
        return call() if arrays == "numpy" else super().run(call, buffers, arrays)
