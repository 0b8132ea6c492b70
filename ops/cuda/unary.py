"""Functions of one tensor, element by element."""

import torch
import triton
import triton.language as tl

import arena

from . import _functions
from ._pointwise import FLOATS, pointwise


@triton.jit
def _square(x: tl.tensor) -> tl.tensor:
    return x * x


@arena.kernel("square", place="cuda", dtypes=FLOATS)
def square(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_square, x)


@triton.jit
def _exp(x: tl.tensor) -> tl.tensor:
    return tl.exp(x)


@arena.kernel("exp", place="cuda", dtypes=FLOATS)
def exp(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_exp, x)


@triton.jit
def _log(x: tl.tensor) -> tl.tensor:
    return tl.log(x)


@arena.kernel("log", place="cuda", dtypes=FLOATS)
def log(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_log, x)


@triton.jit
def _rsqrt(x: tl.tensor) -> tl.tensor:
    return tl.rsqrt(x)


@arena.kernel("rsqrt", place="cuda", dtypes=FLOATS)
def rsqrt(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_rsqrt, x)


@triton.jit
def _erf(x: tl.tensor) -> tl.tensor:
    return tl.erf(x)


@arena.kernel("erf", place="cuda", dtypes=FLOATS)
def erf(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_erf, x)


@triton.jit
def _sin(x: tl.tensor) -> tl.tensor:
    return tl.sin(x)


@arena.kernel("sin", place="cuda", dtypes=FLOATS)
def sin(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_sin, x)


@triton.jit
def _cos(x: tl.tensor) -> tl.tensor:
    return tl.cos(x)


@arena.kernel("cos", place="cuda", dtypes=FLOATS)
def cos(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_cos, x)


@triton.jit
def _abs(x: tl.tensor) -> tl.tensor:
    return tl.abs(x)


@arena.kernel("abs", place="cuda", dtypes=FLOATS)
def abs_(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_abs, x)


@triton.jit
def _floor(x: tl.tensor) -> tl.tensor:
    return tl.floor(x)


@arena.kernel("floor", place="cuda", dtypes=FLOATS)
def floor(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_floor, x)


@triton.jit
def _ceil(x: tl.tensor) -> tl.tensor:
    return tl.ceil(x)


@arena.kernel("ceil", place="cuda", dtypes=FLOATS)
def ceil(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_ceil, x)


@triton.jit
def _sqrt(x: tl.tensor) -> tl.tensor:
    return tl.sqrt_rn(x)


@arena.kernel("sqrt", place="cuda", dtypes=FLOATS)
def sqrt(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_sqrt, x)


@triton.jit
def _reciprocal(x: tl.tensor) -> tl.tensor:
    return 1 / x


@arena.kernel("reciprocal", place="cuda", dtypes=FLOATS)
def reciprocal(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_reciprocal, x)


@arena.kernel("expm1", place="cuda", dtypes=FLOATS)
def expm1(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_functions.expm1, x)


@arena.kernel("log1p", place="cuda", dtypes=FLOATS)
def log1p(x: torch.Tensor) -> torch.Tensor:
    return pointwise(_functions.log1p, x)


@arena.kernel("clip", place="cuda", dtypes=FLOATS)
def clip(x: torch.Tensor, *, min: float, max: float) -> torch.Tensor:
    return pointwise(_functions.clamp, x, scalars=(min, max))


@triton.jit
def _scale_then_add(x: tl.tensor, scale: tl.tensor, bias: tl.tensor) -> tl.tensor:
    return x * scale + bias


@triton.jit
def _add_then_scale(x: tl.tensor, scale: tl.tensor, bias: tl.tensor) -> tl.tensor:
    return (x + bias) * scale


@arena.kernel("scale", place="cuda", dtypes=FLOATS)
def scale(x: torch.Tensor, *, scale: float, bias: float, bias_after_scale: bool) -> torch.Tensor:
    formula = _scale_then_add if bias_after_scale else _add_then_scale
    return pointwise(formula, x, scalars=(scale, bias))


@triton.jit
def _is_nonzero(x: tl.tensor) -> tl.tensor:
    return x != 0


@arena.kernel("cast", place="cuda")
def cast(x: torch.Tensor, *, to: str) -> torch.Tensor:
    formula = _is_nonzero if to == "bool" else _functions.identity
    return pointwise(formula, x, dtype=getattr(torch, to))


@triton.jit
def _downgrade(x: tl.tensor, probability: tl.tensor) -> tl.tensor:
    return x * (1 - tl.cast(probability, tl.float32))


@arena.kernel("dropout", place="cuda", dtypes=FLOATS)
def dropout(x: torch.Tensor, *, dropout_prob: float, dropout_implementation: str) -> torch.Tensor:
    downgrade = dropout_implementation == "downgrade_in_infer"
    return pointwise(_downgrade, x, scalars=(dropout_prob if downgrade else 0.0,))
