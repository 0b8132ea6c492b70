"""What the Python around a launch asks of a GPU, answered for tensors that are on the host."""

from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from ..allocations import Poisoning
from ..swap import Swap

_PROPERTIES = SimpleNamespace(name="cuda-sim", major=9, minor=0, multi_processor_count=4)
_IS_CUDA = torch.Tensor.is_cuda.__get__


def _on_host(value: Any) -> Any:
    is_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
    return "cpu" if is_gpu else value


class HostAsGpu(Poisoning):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function == _IS_CUDA:
            return True
        if function is torch.Tensor.cuda:
            return args[0]
        if function is torch.Tensor.to:
            args = tuple(map(_on_host, args))
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": _on_host(kwargs["device"])}
        return super().__torch_function__(function, types, args, kwargs)


def device_queries() -> Swap:
    return Swap(
        torch.cuda,
        device=lambda device: nullcontext(),
        synchronize=lambda device=None: None,
        current_device=lambda: 0,
        get_device_capability=lambda device=None: (_PROPERTIES.major, _PROPERTIES.minor),
        get_device_properties=lambda device=None: _PROPERTIES,
    )
