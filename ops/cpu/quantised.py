"""Conversions to and from int8 and float8, and products of quantised matrices."""

import ml_dtypes
import numpy as np

import arena

from ._rows import row_peaks
from ._widening import in_float32


def _along(vector: np.ndarray, axis: int | None) -> np.ndarray:
    return vector.astype(np.float32).reshape((-1, 1) if axis == 0 else (1, -1))


@arena.kernel("quantize_int8")
def quantize_int8(
    x: np.ndarray, scale: np.ndarray, zeropoint: np.ndarray, *, axis: int | None
) -> np.ndarray:
    zero = _along(zeropoint, axis)
    steps = (x.astype(np.float32) / _along(scale, axis)).clip(-128 - zero, 127 - zero).round()
    return (steps + zero).astype(np.int8)


@arena.kernel("dequantize_int8")
def dequantize_int8(
    x: np.ndarray, scale: np.ndarray, zeropoint: np.ndarray, *, axis: int | None, to: str
) -> np.ndarray:
    return ((x - _along(zeropoint, axis)) * _along(scale, axis)).astype(to)


@arena.kernel("dynamic_quantize_int8")
def dynamic_quantize_int8(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x = x.astype(np.float32)
    largest = np.maximum(row_peaks(np.abs(x)), 1e-10)
    return (x * (127 / largest)).round().astype(np.int8), largest[:, 0] / 127


@arena.kernel("quantize_fp8")
def quantize_fp8(x: np.ndarray, scale: np.ndarray, *, axis: int | None, to: str) -> np.ndarray:
    scaled, largest = x.astype(np.float32) / _along(scale, axis), float(ml_dtypes.finfo(to).max)
    return np.copysign(np.minimum(np.abs(scaled), largest), scaled).astype(to)


@arena.kernel("dequantize_fp8")
def dequantize_fp8(x: np.ndarray, scale: np.ndarray, *, axis: int | None, to: str) -> np.ndarray:
    return (x.astype(np.float32) * _along(scale, axis)).astype(to)


@arena.kernel("int8_matmul")
def int8_matmul(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.einsum("mk,kn->mn", x, y, dtype=np.int32)


@arena.kernel("int4_matmul")
@in_float32
def int4_matmul(
    x: np.ndarray, w: np.ndarray, scales: np.ndarray, zeros: np.ndarray, *, group_size: int
) -> np.ndarray:
    group = np.arange(len(w)) // (group_size // 2)
    zero, scale = zeros[group].astype(x.dtype), scales[group]
    return x[:, ::2] @ (((w & 15) - zero) * scale) + x[:, 1::2] @ (((w >> 4) - zero) * scale)


@arena.kernel("fp8_matmul")
def fp8_matmul(
    x: np.ndarray, y: np.ndarray, scalex: np.ndarray, scaley: np.ndarray, *, to: str
) -> np.ndarray:
    product = np.dot(x.astype(np.float32), y.astype(np.float32))
    return (product * np.outer(scalex, scaley)).astype(to)
