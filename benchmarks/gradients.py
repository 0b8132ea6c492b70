"""`check_grad` beside `torch.autograd.gradcheck`, and how its cost grows with size."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

import arena

from .budget import layer_norm, softmax
from .table import Row, Wanted, best_of

OPERATORS = {
    "tanh": (np.tanh, torch.tanh),
    "softmax": (softmax, lambda x: x.softmax(-1)),
    "layer norm": (layer_norm, lambda x: torch.nn.functional.layer_norm(x, x.shape[-1:])),
}


def data(rows: int) -> torch.Tensor:
    return torch.randn(rows, 64, generator=torch.Generator().manual_seed(0))


def checking(name: str, rows: int) -> float:
    """Seconds to check torch's float32 kernels, forward and backward."""
    baseline, function = OPERATORS[name]
    return best_of(partial(arena.check_grad, function, baseline, inputs={"x": data(rows)}))


def rows(wanted: Wanted) -> Iterator[Row]:
    if not wanted("gradient"):
        return
    for name, (_, function) in OPERATORS.items():
        x = data(64).double().requires_grad_()
        peer = best_of(partial(torch.autograd.gradcheck, function, x), repeats=1)
        work = f"gradient of {name}, 4,096 elements"
        yield Row(work, "torch.autograd.gradcheck", checking(name, 64), peer, goal=0.01)
    large, small = checking("softmax", 2**14), checking("softmax", 2**10)
    yield Row("gradient of softmax, 2^20 elements", "the same at 2^16", large, small, goal=32)
