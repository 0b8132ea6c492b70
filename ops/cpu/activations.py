"""Activations and their gradients."""

import math

import numpy as np

import arena

from ._gates import GELU_CUBIC, GELU_SLOPE, gelu_gate, logistic
from ._widening import in_float32


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


@arena.kernel("relu")
@in_float32
def relu(x: np.ndarray) -> np.ndarray:
    return np.where(x < 0, 0, x)


@arena.kernel("relu_grad")
@in_float32
def relu_grad(x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return np.where(out <= 0, 0, out_grad)


@arena.kernel("relu6")
@in_float32
def relu6(x: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(x, 0), 6)


@arena.kernel("leaky_relu")
@in_float32
def leaky_relu(x: np.ndarray, *, alpha: float) -> np.ndarray:
    return np.maximum(x, 0) + alpha * np.minimum(x, 0)


@arena.kernel("leaky_relu_grad")
@in_float32
def leaky_relu_grad(x: np.ndarray, out_grad: np.ndarray, *, alpha: float) -> np.ndarray:
    return np.where(x > 0, out_grad, alpha * out_grad)


@arena.kernel("prelu")
@in_float32
def prelu(x: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    channels_last = np.moveaxis(x, 1, -1)
    return np.moveaxis(np.where(channels_last > 0, channels_last, channels_last * alpha), -1, 1)


@arena.kernel("elu")
@in_float32
def elu(x: np.ndarray, *, alpha: float) -> np.ndarray:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


@arena.kernel("elu_grad")
@in_float32
def elu_grad(x: np.ndarray, out_grad: np.ndarray, *, alpha: float) -> np.ndarray:
    return out_grad * np.where(x > 0, 1, alpha * np.exp(x))


@arena.kernel("tanh")
@in_float32
def tanh(x: np.ndarray) -> np.ndarray:
    decay = np.expm1(-2 * np.abs(x))
    return np.copysign(decay / (decay + 2), x)


@arena.kernel("tanh_grad")
@in_float32
def tanh_grad(x: np.ndarray, out: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return out_grad * ((1 - out) * (1 + out))


@arena.kernel("sigmoid")
@in_float32
def sigmoid(x: np.ndarray) -> np.ndarray:
    return logistic(x)


@arena.kernel("sigmoid_grad")
@in_float32
def sigmoid_grad(x: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return out_grad * (logistic(x) * logistic(-x))


@arena.kernel("log_sigmoid")
@in_float32
def log_sigmoid(x: np.ndarray) -> np.ndarray:
    return -_softplus(-x)


@arena.kernel("hard_sigmoid")
@in_float32
def hard_sigmoid(x: np.ndarray, *, slope: float, offset: float) -> np.ndarray:
    return np.minimum(np.maximum(x * slope + offset, 0), 1)


@arena.kernel("silu")
@in_float32
def silu(x: np.ndarray) -> np.ndarray:
    return x * logistic(x)


@arena.kernel("silu_grad")
@in_float32
def silu_grad(x: np.ndarray, out_grad: np.ndarray) -> np.ndarray:
    return out_grad * (logistic(x) * (1 + x * logistic(-x)))


@arena.kernel("hard_swish")
@in_float32
def hard_swish(x: np.ndarray) -> np.ndarray:
    return x * (np.minimum(np.maximum(x + 3, 0), 6) * (1 / 6))


@arena.kernel("gelu")
@in_float32
def gelu(x: np.ndarray, *, approximate: bool) -> np.ndarray:
    return x * gelu_gate(x, approximate)


@arena.kernel("gelu_grad")
@in_float32
def gelu_grad(x: np.ndarray, out_grad: np.ndarray, *, approximate: bool) -> np.ndarray:
    gate = gelu_gate(x, approximate)
    if approximate:
        rise = gate * gelu_gate(-x, approximate) * GELU_SLOPE * (1 + 3 * GELU_CUBIC * x * x)
    else:
        rise = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    return out_grad * (gate + x * rise)


@arena.kernel("softplus")
@in_float32
def softplus(x: np.ndarray, *, beta: float) -> np.ndarray:
    return _softplus(x * beta) / beta


@arena.kernel("softplus_grad")
@in_float32
def softplus_grad(x: np.ndarray, out_grad: np.ndarray, *, beta: float) -> np.ndarray:
    return out_grad * logistic(x * beta)


@arena.kernel("softsign")
@in_float32
def softsign(x: np.ndarray) -> np.ndarray:
    return np.divide(x, np.abs(x) + 1)


@arena.kernel("mish")
@in_float32
def mish(x: np.ndarray) -> np.ndarray:
    # With e = exp(x), tanh(log(1 + e)) is e (e + 2) / (e (e + 2) + 2). It is 1 from x = 20.
    grown = np.exp(np.minimum(x, 20))
    product = grown * (grown + 2)
    return x * (product / (product + 2))
