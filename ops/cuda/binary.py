"""Arithmetic on two tensors, element by element."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import rectified
from ._pointwise import FLOATS, pointwise

_ACTIVATIONS = {"relu": rectified}


def _binary(
    formula: triton.JITFunction, x: torch.Tensor, y: torch.Tensor, axis: int, act_type: str = ""
) -> torch.Tensor:
    """y lines up with x at `axis`, or at the end if that is -1."""
    missing = 0 if axis == -1 else x.ndim - axis - y.ndim
    epilogue = _ACTIVATIONS[act_type] if act_type else None
    return pointwise(formula, x, y[(..., *[None] * missing)], epilogue=epilogue)


@triton.jit
def _add(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x + y


@arena.kernel("elementwise_add", place="cuda")
def elementwise_add(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_add, x, y, axis)


@triton.jit
def _sub(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x - y


@arena.kernel("elementwise_sub", place="cuda")
def elementwise_sub(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_sub, x, y, axis)


@triton.jit
def _mul(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x * y


@arena.kernel("elementwise_mul", place="cuda")
def elementwise_mul(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_mul, x, y, axis)


@triton.jit
def _div(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x / y


@arena.kernel("elementwise_div", place="cuda", dtypes=FLOATS)
def elementwise_div(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_div, x, y, axis)


@triton.jit
def _max(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.where((x > y) | (x != x), x, y)  # tl.maximum drops NaN by default


@arena.kernel("elementwise_max", place="cuda")
def elementwise_max(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_max, x, y, axis)


@triton.jit
def _min(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.where((x < y) | (x != x), x, y)


@arena.kernel("elementwise_min", place="cuda")
def elementwise_min(x: torch.Tensor, y: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _binary(_min, x, y, axis)


@arena.kernel("fusion_elementwise_add_activation", place="cuda", dtypes=FLOATS)
def fusion_elementwise_add_activation(
    x: torch.Tensor, y: torch.Tensor, *, axis: int, act_type: str
) -> torch.Tensor:
    return _binary(_add, x, y, axis, act_type)


@arena.kernel("fusion_elementwise_mul_activation", place="cuda", dtypes=FLOATS)
def fusion_elementwise_mul_activation(
    x: torch.Tensor, y: torch.Tensor, *, axis: int, act_type: str
) -> torch.Tensor:
    return _binary(_mul, x, y, axis, act_type)


@arena.kernel("fusion_elementwise_max_activation", place="cuda", dtypes=FLOATS)
def fusion_elementwise_max_activation(
    x: torch.Tensor, y: torch.Tensor, *, axis: int, act_type: str
) -> torch.Tensor:
    return _binary(_max, x, y, axis, act_type)


@arena.kernel("fusion_elementwise_div_activation", place="cuda", dtypes=FLOATS)
def fusion_elementwise_div_activation(
    x: torch.Tensor, y: torch.Tensor, *, axis: int, act_type: str
) -> torch.Tensor:
    return _binary(_div, x, y, axis, act_type)
