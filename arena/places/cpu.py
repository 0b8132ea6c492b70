"""The host processor."""

import platform

from .base import Place


class Cpu(Place):
    def device(self) -> str:
        return platform.machine()
