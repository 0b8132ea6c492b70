"""Products of matrices."""

import numpy as np

import arena

from ._broadcasting import summed_to
from ._widening import in_float32


def _flipped(x: np.ndarray, transpose: bool) -> np.ndarray:
    return x.swapaxes(-1, -2) if transpose else x


@arena.kernel("matmul")
@in_float32
def matmul(x: np.ndarray, y: np.ndarray, *, transpose_x: bool, transpose_y: bool) -> np.ndarray:
    return np.matmul(_flipped(x, transpose_x), _flipped(y, transpose_y))


@arena.kernel("matmul_grad")
@in_float32
def matmul_grad(
    x: np.ndarray, y: np.ndarray, upstream: np.ndarray, *, transpose_x: bool, transpose_y: bool
) -> tuple[np.ndarray, np.ndarray]:
    dx = _flipped(np.matmul(upstream, _flipped(y, not transpose_y)), transpose_x)
    dy = _flipped(np.matmul(_flipped(x, not transpose_x), upstream), transpose_y)
    return summed_to(dx, x.shape), summed_to(dy, y.shape)


@arena.kernel("fc")
@in_float32
def fc(input: np.ndarray, w: np.ndarray, bias: np.ndarray, *, activation: str) -> np.ndarray:
    out = np.tensordot(input, w, 1) + bias
    return np.where(out < 0, 0, out) if activation == "relu" else out
