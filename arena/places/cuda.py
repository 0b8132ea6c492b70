"""An NVIDIA GPU."""

from .base import Place


class Cuda(Place):
    kernel_place = "cuda"
    arrays = "torch"

    def missing(self) -> str | None:
        return "no NVIDIA driver"
