"""Rotary embeddings, gated linear units and the sum over experts."""

import numpy as np

import arena

from ._gates import gelu_gate, logistic
from ._widening import in_float32


@arena.kernel("rope")
@in_float32
def rope(
    x: np.ndarray, cos: np.ndarray, sin: np.ndarray, positions: np.ndarray, *, interleaved: bool
) -> np.ndarray:
    half = x.shape[-1] // 2
    feature = np.arange(2 * half)
    pair, is_second = np.divmod(feature, 2) if interleaved else np.divmod(feature, half)[::-1]
    partner = x[..., feature ^ 1 if interleaved else np.roll(feature, half)]
    angle = positions[:, None, None], pair
    return x * cos[angle] + np.where(is_second, partner, -partner) * sin[angle]


@arena.kernel("swiglu")
@in_float32
def swiglu(gate: np.ndarray, up: np.ndarray) -> np.ndarray:
    return gate * logistic(gate) * up


@arena.kernel("swiglu_grad")
@in_float32
def swiglu_grad(
    gate: np.ndarray, up: np.ndarray, upstream: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    opening = logistic(gate)
    return opening * (1 + gate * logistic(-gate)) * up * upstream, gate * opening * upstream


@arena.kernel("geglu")
@in_float32
def geglu(gate: np.ndarray, up: np.ndarray) -> np.ndarray:
    return gate * gelu_gate(gate, approximate=True) * up


@arena.kernel("moe_combine")
@in_float32
def moe_combine(x: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.zeros((len(rows), x.shape[1]), x.dtype)
    for row, weight in zip(rows.T, weights.T, strict=True):
        out += weight[:, None] * x[row]
    return out
