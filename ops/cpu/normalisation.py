"""Layer, RMS, batch, group and instance normalisation."""

import math

import numpy as np

import arena

from ._rows import row_sums
from ._widening import in_float32


def _row_means(x: np.ndarray) -> np.ndarray:
    return row_sums(x) / x.shape[-1]


def _inverse_rms(x: np.ndarray, epsilon: float) -> np.ndarray:
    return (np.vecdot(x, x)[..., None] / x.shape[-1] + epsilon) ** -0.5


def _column_sums(x: np.ndarray) -> np.ndarray:
    return x.sum(tuple(range(x.ndim - 1)))


@arena.kernel("layer_norm")
@in_float32
def layer_norm(x: np.ndarray, scale: np.ndarray, bias: np.ndarray, *, epsilon: float) -> np.ndarray:
    x = x - _row_means(x)
    return x * _inverse_rms(x, epsilon) * scale + bias


@arena.kernel("layer_norm_grad")
@in_float32
def layer_norm_grad(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, upstream: np.ndarray, *, epsilon: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    dx, dscale = _through_rms(x - _row_means(x), scale, upstream, epsilon)
    return dx - _row_means(dx), dscale, _column_sums(upstream)


@arena.kernel("rms_norm")
@in_float32
def rms_norm(x: np.ndarray, scale: np.ndarray, *, epsilon: float) -> np.ndarray:
    return x * _inverse_rms(x, epsilon) * scale


@arena.kernel("rms_norm_grad")
@in_float32
def rms_norm_grad(
    x: np.ndarray, scale: np.ndarray, upstream: np.ndarray, *, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    return _through_rms(x, scale, upstream, epsilon)


def _through_rms(
    x: np.ndarray, scale: np.ndarray, upstream: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    inverse = _inverse_rms(x, epsilon)
    normal, slope = x * inverse, upstream * scale
    return (slope - normal * _row_means(slope * normal)) * inverse, _column_sums(upstream * normal)


@arena.kernel("fused_add_rms_norm")
@in_float32
def fused_add_rms_norm(
    x: np.ndarray, residual: np.ndarray, scale: np.ndarray, *, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    x = x + residual
    return x * _inverse_rms(x, epsilon) * scale, x


@arena.kernel("batch_norm")
@in_float32
def batch_norm(
    x: np.ndarray,
    scale: np.ndarray,
    bias: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    *,
    epsilon: float,
) -> np.ndarray:
    gain = (variance + epsilon) ** -0.5 * scale
    return ((x.swapaxes(1, -1) - mean) * gain + bias).swapaxes(1, -1)


def _by_groups(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, channels: int, epsilon: float
) -> np.ndarray:
    """Normalises each run of `channels` channels."""
    rows = x.reshape(-1, channels * math.prod(x.shape[2:]))
    rows = rows - _row_means(rows)
    normal = (rows * _inverse_rms(rows, epsilon)).reshape(x.shape)
    return (normal.swapaxes(1, -1) * scale + bias).swapaxes(1, -1)


@arena.kernel("group_norm")
@in_float32
def group_norm(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, *, groups: int, epsilon: float
) -> np.ndarray:
    return _by_groups(x, scale, bias, x.shape[1] // groups, epsilon)


@arena.kernel("instance_norm")
@in_float32
def instance_norm(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, *, epsilon: float
) -> np.ndarray:
    return _by_groups(x, scale, bias, 1, epsilon)
