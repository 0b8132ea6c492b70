"""Activations."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import clamp, expm1, gelu_tanh_gate, logistic, normal_cdf, rectified, soft_plus
from ._functions import tanh as _tanh
from ._pointwise import FLOATS, pointwise


@arena.kernel("relu", place="cuda", dtypes=FLOATS)
def relu(x: torch.Tensor) -> torch.Tensor:
    return pointwise(rectified, x)


@triton.jit
def _relu6(x: tl.tensor) -> tl.tensor:
    return clamp(x, 0.0, 6.0)


@arena.kernel("relu6", place="cuda", dtypes=FLOATS)
def relu6(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_relu6, x)


@triton.jit
def _leaky_relu(x: tl.tensor, alpha: tl.tensor) -> tl.tensor:
    return tl.where(x > 0, x, x * alpha)


@arena.kernel("leaky_relu", place="cuda", dtypes=FLOATS)
def leaky_relu(x: torch.Tensor, *, alpha: float) -> torch.Tensor:
    return pointwise(_leaky_relu, x, scalars=(alpha,))


@arena.kernel("prelu", place="cuda", dtypes=FLOATS)
def prelu(x: torch.Tensor, alpha: torch.Tensor) -> torch.Tensor:
    return pointwise(_leaky_relu, x, alpha[(..., *[None] * (x.ndim - 2))])


@triton.jit
def _elu(x: tl.tensor, alpha: tl.tensor) -> tl.tensor:
    return tl.where(x > 0, x, expm1(x) * alpha)


@arena.kernel("elu", place="cuda", dtypes=FLOATS)
def elu(x: torch.Tensor, *, alpha: float) -> torch.Tensor:
    return pointwise(_elu, x, scalars=(alpha,))


@arena.kernel("tanh", place="cuda", dtypes=FLOATS)
def tanh(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_tanh, x)


@arena.kernel("sigmoid", place="cuda", dtypes=FLOATS)
def sigmoid(x: torch.Tensor) -> torch.Tensor:
    return pointwise(logistic, x)


@triton.jit
def _log_sigmoid(x: tl.tensor) -> tl.tensor:
    return -soft_plus(-x)


@arena.kernel("log_sigmoid", place="cuda", dtypes=FLOATS)
def log_sigmoid(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_log_sigmoid, x)


@triton.jit
def _hard_sigmoid(x: tl.tensor, slope: tl.tensor, offset: tl.tensor) -> tl.tensor:
    return clamp(x * slope + offset, 0.0, 1.0)


@arena.kernel("hard_sigmoid", place="cuda", dtypes=FLOATS)
def hard_sigmoid(x: torch.Tensor, *, slope: float, offset: float) -> torch.Tensor:
    return pointwise(_hard_sigmoid, x, scalars=(slope, offset))


@triton.jit
def _silu(x: tl.tensor) -> tl.tensor:
    return x * logistic(x)


@arena.kernel("silu", place="cuda", dtypes=FLOATS)
def silu(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_silu, x)


@triton.jit
def _hard_swish(x: tl.tensor) -> tl.tensor:
    return x * (clamp(x + 3, 0.0, 6.0) * (1 / 6))


@arena.kernel("hard_swish", place="cuda", dtypes=FLOATS)
def hard_swish(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_hard_swish, x)


@triton.jit
def _gelu(x: tl.tensor) -> tl.tensor:
    return x * normal_cdf(x)


@triton.jit
def _gelu_tanh(x: tl.tensor) -> tl.tensor:
    return x * gelu_tanh_gate(x)


@arena.kernel("gelu", place="cuda", dtypes=FLOATS)
def gelu(x: torch.Tensor, *, approximate: bool) -> torch.Tensor:
    return pointwise(_gelu_tanh if approximate else _gelu, x)


@triton.jit
def _softplus(x: tl.tensor, beta: tl.tensor) -> tl.tensor:
    return soft_plus(x * beta) / beta


@arena.kernel("softplus", place="cuda", dtypes=FLOATS)
def softplus(x: torch.Tensor, *, beta: float) -> torch.Tensor:
    return pointwise(_softplus, x, scalars=(beta,))


@triton.jit
def _softsign(x: tl.tensor) -> tl.tensor:
    return x / (1 + tl.abs(x))


@arena.kernel("softsign", place="cuda", dtypes=FLOATS)
def softsign(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_softsign, x)


@triton.jit
def _mish(x: tl.tensor) -> tl.tensor:
    return x * _tanh(soft_plus(x))


@arena.kernel("mish", place="cuda", dtypes=FLOATS)
def mish(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_mish, x)
