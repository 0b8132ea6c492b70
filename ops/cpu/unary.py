"""Functions of one tensor, element by element."""

import numpy as np

import arena

from . import _erf
from ._widening import in_float32


@arena.kernel("square")
@in_float32
def square(x: np.ndarray) -> np.ndarray:
    return np.square(x)


@arena.kernel("square_grad")
@in_float32
def square_grad(x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return (x + x) * out_grad


@arena.kernel("exp")
@in_float32
def exp(x: np.ndarray) -> np.ndarray:
    return np.exp(x)


@arena.kernel("expm1")
@in_float32
def expm1(x: np.ndarray) -> np.ndarray:
    return np.expm1(x)


@arena.kernel("log")
@in_float32
def log(x: np.ndarray) -> np.ndarray:
    return np.log(x)


@arena.kernel("log1p")
@in_float32
def log1p(x: np.ndarray) -> np.ndarray:
    return np.log1p(x)


@arena.kernel("sqrt")
@in_float32
def sqrt(x: np.ndarray) -> np.ndarray:
    return np.sqrt(x)


@arena.kernel("reciprocal")
@in_float32
def reciprocal(x: np.ndarray) -> np.ndarray:
    return np.reciprocal(x)


@arena.kernel("sin")
@in_float32
def sin(x: np.ndarray) -> np.ndarray:
    return np.sin(x)


@arena.kernel("cos")
@in_float32
def cos(x: np.ndarray) -> np.ndarray:
    return np.cos(x)


@arena.kernel("floor")
@in_float32
def floor(x: np.ndarray) -> np.ndarray:
    return np.floor(x)


@arena.kernel("ceil")
@in_float32
def ceil(x: np.ndarray) -> np.ndarray:
    return np.ceil(x)


@arena.kernel("rsqrt")
@in_float32
def rsqrt(x: np.ndarray) -> np.ndarray:
    return np.reciprocal(np.sqrt(x))


@arena.kernel("erf")
@in_float32
def erf(x: np.ndarray) -> np.ndarray:
    return _erf.erf(x)


@arena.kernel("abs")
@in_float32
def abs_(x: np.ndarray) -> np.ndarray:
    return np.copysign(x, 1)


@arena.kernel("sign")
@in_float32
def sign(x: np.ndarray) -> np.ndarray:
    return np.where(np.abs(x) > 0, np.copysign(1, x), x)


@arena.kernel("round")
@in_float32
def round_(x: np.ndarray) -> np.ndarray:
    return np.round(x)


@arena.kernel("clip")
@in_float32
def clip(x: np.ndarray, *, min: float, max: float) -> np.ndarray:
    return np.where(x < min, min, np.where(x > max, max, x))


@arena.kernel("scale")
@in_float32
def scale(x: np.ndarray, *, scale: float, bias: float, bias_after_scale: bool) -> np.ndarray:
    return x * scale + bias if bias_after_scale else (x + bias) * scale


@arena.kernel("cast")
def cast(x: np.ndarray, *, to: str) -> np.ndarray:
    return x.astype(to)


@arena.kernel("dropout")
@in_float32
def dropout(x: np.ndarray, *, dropout_prob: float, dropout_implementation: str) -> np.ndarray:
    downgrade = dropout_implementation == "downgrade_in_infer"
    return x * (1 - np.float32(dropout_prob if downgrade else 0))
