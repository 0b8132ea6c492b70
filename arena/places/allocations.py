"""Poison for the tensors that a kernel allocates itself.

`torch.empty` often returns the memory of the previous call, with the right result still in it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode

from .swap import Swap

_EMPTY = (torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty)


class Poisoning(TorchFunctionMode):
    is_on = True

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if (
            not torch.compiler.is_compiling()
            and self.is_on
            and function in _EMPTY
            and type(result) is torch.Tensor
        ):
            _poison(result)
        return result

    @contextmanager
    def everywhere(self) -> Iterator[None]:
        """In the `backward` of a custom function too, which torch runs with modes switched off."""

        def within(method: Any) -> Any:
            def apply(*args: Any) -> Any:
                with self:
                    return method(*args)

            return apply

        entries = {n: within(m) for n, m in vars(BackwardCFunction).items() if n in _ENTRIES}
        with self, Swap(BackwardCFunction, **entries):
            yield


_ENTRIES = ("apply", "apply_boxed")


def _poison(tensor: Any) -> None:
    if tensor.layout is not torch.strided or tensor.is_meta or not tensor.numel():
        return
    if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
        return
    # All ones is a NaN in every float format.
    tensor.untyped_storage().fill_(1 if tensor.dtype is torch.bool else _byte(tensor))
    if tensor.is_cuda:
        # The kernel may write it on a stream that has already waited for this one.
        torch.cuda.current_stream(tensor.device).synchronize()


def _byte(tensor: Any) -> int:
    return 0xFF if tensor.is_floating_point() else 0xA5
