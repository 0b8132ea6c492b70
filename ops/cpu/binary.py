"""Arithmetic on two tensors, element by element."""

import numpy as np

import arena

from ._broadcasting import summed_to
from ._widening import in_float32

_ACTIVATIONS = {"relu": lambda x: np.where(x < 0, 0, x)}


def _from_axis(y: np.ndarray, rank: int, axis: int) -> np.ndarray:
    """y with the trailing axes that make it broadcast from `axis` on."""
    missing = 0 if axis == -1 else rank - axis - y.ndim
    return y[(..., *[None] * missing)]


@arena.kernel("elementwise_add")
@in_float32
def elementwise_add(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.add(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_sub")
@in_float32
def elementwise_sub(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.subtract(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_mul")
@in_float32
def elementwise_mul(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.multiply(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_div")
@in_float32
def elementwise_div(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.divide(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_max")
@in_float32
def elementwise_max(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.maximum(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_min")
@in_float32
def elementwise_min(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.minimum(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_pow")
@in_float32
def elementwise_pow(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.power(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_mod")
@in_float32
def elementwise_mod(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.remainder(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_floordiv")
@in_float32
def elementwise_floordiv(x: np.ndarray, y: np.ndarray, *, axis: int) -> np.ndarray:
    return np.floor_divide(x, _from_axis(y, x.ndim, axis))


@arena.kernel("elementwise_add_grad")
@in_float32
def elementwise_add_grad(
    x: np.ndarray, y: np.ndarray, out_grad: np.ndarray, *, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    y_grad = summed_to(out_grad, _from_axis(y, x.ndim, axis).shape)
    return summed_to(out_grad, x.shape), y_grad.reshape(y.shape)


@arena.kernel("elementwise_mul_grad")
@in_float32
def elementwise_mul_grad(
    x: np.ndarray, y: np.ndarray, out_grad: np.ndarray, *, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    aligned = _from_axis(y, x.ndim, axis)
    y_grad = summed_to(out_grad * x, aligned.shape)
    return summed_to(out_grad * aligned, x.shape), y_grad.reshape(y.shape)


@arena.kernel("fusion_elementwise_add_activation")
@in_float32
def fusion_elementwise_add_activation(
    x: np.ndarray, y: np.ndarray, *, axis: int, act_type: str
) -> np.ndarray:
    return _ACTIVATIONS[act_type](np.add(x, _from_axis(y, x.ndim, axis)))


@arena.kernel("fusion_elementwise_mul_activation")
@in_float32
def fusion_elementwise_mul_activation(
    x: np.ndarray, y: np.ndarray, *, axis: int, act_type: str
) -> np.ndarray:
    return _ACTIVATIONS[act_type](np.multiply(x, _from_axis(y, x.ndim, axis)))


@arena.kernel("fusion_elementwise_max_activation")
@in_float32
def fusion_elementwise_max_activation(
    x: np.ndarray, y: np.ndarray, *, axis: int, act_type: str
) -> np.ndarray:
    return _ACTIVATIONS[act_type](np.maximum(x, _from_axis(y, x.ndim, axis)))


@arena.kernel("fusion_elementwise_div_activation")
@in_float32
def fusion_elementwise_div_activation(
    x: np.ndarray, y: np.ndarray, *, axis: int, act_type: str
) -> np.ndarray:
    return _ACTIVATIONS[act_type](np.divide(x, _from_axis(y, x.ndim, axis)))
