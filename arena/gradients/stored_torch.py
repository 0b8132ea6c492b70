"""Runs torch with the result of each operator off by a rounding, forward and backward."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

if TYPE_CHECKING:
    from .stored_library import Roundings

_LARGEST_LOGARITHM = 16  # of a row's total, where the baseline itself does not compute one


class RoundingMode(TorchDispatchMode):
    def __init__(self, roundings: "Roundings") -> None:
        super().__init__()
        self.roundings = roundings
        self._maxima = np.zeros(0)  # the latest, which a log-sum-exp adds back
        self._totals: dict[int, np.ndarray] = {}  # by address
        self._products: dict[int, Any] = {}  # the operands of the latest one of each size

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would import its compiler, which takes seconds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, roundings = op.overloadpacket.__name__, self.roundings
        # An operator with several results is fused, as attention and layer norm are. Blurred
        # operands stand in for the roundings inside it.
        if len(op._schema.returns) > 1 and not op._schema.is_mutable and name != "max":
            args = [self._blurred(x) for x in args]
        result = op(*args, **kwargs or {})
        if op.is_view:
            return result
        outputs = [_values(x) for x in (result if isinstance(result, tuple) else [result])]
        for values in outputs:
            if values is not None and not roundings.is_exact(values):
                values += roundings.error(values)
        if outputs and (values := outputs[0]) is not None and values.size:
            self._store_logarithms(name, args, values)
            self._use_saved_output(name, args, values)
            if name == "div":  # the slope of a quotient may overflow where the gradient does not
                values[np.abs(values) > roundings.storage.largest] = np.nan
        return result

    def _blurred(self, x: Any) -> Any:
        if (values := _values(x)) is None or not self.roundings.is_exact(values):
            return x  # what is not exact has been rounded already
        copy = x.clone()
        copy.detach().numpy()[...] = self.roundings.blurred(values)
        return copy

    def _store_logarithms(self, name: str, args: Any, result: np.ndarray) -> None:
        """Kernels recover a probability from a rounded logarithm: its own, or that of its row."""
        roundings = self.roundings
        if name in ("amax", "max"):
            self._maxima = result
        elif name == "sum":
            self._totals[result.ctypes.data] = result
        elif name == "_softmax":
            result *= roundings.through_logarithm(result)
        elif name == "_log_softmax":
            logs = args[0].logsumexp(args[1], keepdim=True).detach().numpy()
            size = np.minimum(np.abs(logs), _LARGEST_LOGARITHM)
            result += roundings.storage.roundoff * size * roundings.noise(logs)
        elif name in ("log", "log2") and args[0].data_ptr() in self._totals:
            totals = args[0].detach().numpy()  # which torch has saved
            shift = self._maxima.reshape(totals.shape) if self._maxima.size == totals.size else 0
            totals *= roundings.through_logarithm(totals, shift)

    def _use_saved_output(self, name: str, args: Any, result: np.ndarray) -> None:
        """Attention takes the row sum in softmax's gradient from its stored output."""
        if name in ("mm", "bmm"):
            self._products[result.size] = args[:2]
        elif name == "_softmax_backward_data" and result.size in self._products:
            storage = self.roundings.storage
            g, v = (x.detach().numpy() for x in self._products[result.size])
            steps = np.hypot(storage.roundoff * v, storage.smallest_subnormal / 2)
            lost = np.sqrt((g * g) @ (steps * steps)).reshape(result.shape)
            probabilities = args[1].detach().numpy()
            lost = (probabilities * lost).sum(args[2], keepdims=True)
            result += probabilities * lost * self.roundings.noise(lost)


def _values(x: Any) -> np.ndarray | None:
    """The memory of a dense float tensor. Changing it there leaves no trace in torch's graph."""
    is_float = isinstance(x, torch.Tensor) and x.dtype in (torch.float32, torch.float64)
    return x.detach().numpy() if is_float and x.layout is torch.strided else None
