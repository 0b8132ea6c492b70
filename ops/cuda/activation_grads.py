"""The gradients of activations."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import GELU_CUBIC, GELU_SLOPE, gelu_tanh_gate, logistic, normal_cdf
from ._pointwise import FLOATS, pointwise


@triton.jit
def _square_grad(x: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    return 2 * x * out_grad


@arena.kernel("square_grad", place="cuda", dtypes=FLOATS)
def square_grad(x: torch.Tensor, out: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_square_grad, x, out_grad)


@triton.jit
def _relu_grad(out: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    return tl.where(out > 0, out_grad, 0.0)


@arena.kernel("relu_grad", place="cuda", dtypes=FLOATS)
def relu_grad(x: torch.Tensor, out: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_relu_grad, out, out_grad)


@triton.jit
def _tanh_grad(out: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    return out_grad * ((1 - out) * (1 + out))


@arena.kernel("tanh_grad", place="cuda", dtypes=FLOATS)
def tanh_grad(x: torch.Tensor, out: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_tanh_grad, out, out_grad)


@triton.jit
def _leaky_relu_grad(x: tl.tensor, out_grad: tl.tensor, alpha: tl.tensor) -> tl.tensor:
    return tl.where(x > 0, out_grad, out_grad * alpha)


@arena.kernel("leaky_relu_grad", place="cuda", dtypes=FLOATS)
def leaky_relu_grad(x: torch.Tensor, out_grad: torch.Tensor, *, alpha: float) -> torch.Tensor:
    return pointwise(_leaky_relu_grad, x, out_grad, scalars=(alpha,))


@triton.jit
def _elu_grad(x: tl.tensor, out_grad: tl.tensor, alpha: tl.tensor) -> tl.tensor:
    return out_grad * tl.where(x > 0, 1.0, tl.exp(x) * alpha)


@arena.kernel("elu_grad", place="cuda", dtypes=FLOATS)
def elu_grad(x: torch.Tensor, out_grad: torch.Tensor, *, alpha: float) -> torch.Tensor:
    return pointwise(_elu_grad, x, out_grad, scalars=(alpha,))


@triton.jit
def _sigmoid_grad(x: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    return out_grad * (logistic(x) * logistic(-x))


@arena.kernel("sigmoid_grad", place="cuda", dtypes=FLOATS)
def sigmoid_grad(x: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_sigmoid_grad, x, out_grad)


@triton.jit
def _silu_grad(x: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    return out_grad * (logistic(x) * (1 + x * logistic(-x)))


@arena.kernel("silu_grad", place="cuda", dtypes=FLOATS)
def silu_grad(x: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_silu_grad, x, out_grad)


@triton.jit
def _softplus_grad(x: tl.tensor, out_grad: tl.tensor, beta: tl.tensor) -> tl.tensor:
    return out_grad * logistic(x * beta)


@arena.kernel("softplus_grad", place="cuda", dtypes=FLOATS)
def softplus_grad(x: torch.Tensor, out_grad: torch.Tensor, *, beta: float) -> torch.Tensor:
    return pointwise(_softplus_grad, x, out_grad, scalars=(beta,))


@triton.jit
def _gelu_grad(x: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    density = tl.exp(-0.5 * x * x) * 0.3989422804014327  # 1 / sqrt(2 pi)
    return out_grad * (normal_cdf(x) + x * density)


@triton.jit
def _gelu_tanh_grad(x: tl.tensor, out_grad: tl.tensor) -> tl.tensor:
    gate = gelu_tanh_gate(x)
    rise = gate * gelu_tanh_gate(-x) * GELU_SLOPE * (1 + x * x * (3 * GELU_CUBIC))
    return out_grad * (gate + x * rise)


@arena.kernel("gelu_grad", place="cuda", dtypes=FLOATS)
def gelu_grad(x: torch.Tensor, out_grad: torch.Tensor, *, approximate: bool) -> torch.Tensor:
    return pointwise(_gelu_tanh_grad if approximate else _gelu_grad, x, out_grad)
