"""Softmax and the operators that are built on it."""

import numpy as np

import arena

from ._rows import probabilities, row_peaks, row_sums
from ._widening import in_float32


@arena.kernel("softmax")
@in_float32
def softmax(x: np.ndarray, *, axis: int) -> np.ndarray:
    return probabilities(x, axis)


@arena.kernel("softmax_grad")
@in_float32
def softmax_grad(x: np.ndarray, upstream: np.ndarray, *, axis: int) -> np.ndarray:
    p = probabilities(x, axis)
    return p * (upstream - row_sums(p * upstream, axis))


@arena.kernel("log_softmax")
@in_float32
def log_softmax(x: np.ndarray, *, axis: int) -> np.ndarray:
    # The peak goes first: a large one would swallow the logarithm's digits.
    shifted = x - row_peaks(x, axis)
    return shifted - np.log(row_sums(np.exp(shifted), axis))


@arena.kernel("log_softmax_grad")
@in_float32
def log_softmax_grad(x: np.ndarray, upstream: np.ndarray, *, axis: int) -> np.ndarray:
    return upstream - probabilities(x, axis) * row_sums(upstream, axis)


@arena.kernel("cross_entropy")
@in_float32
def cross_entropy(
    logits: np.ndarray, labels: np.ndarray, *, ignore_index: int, label_smoothing: float
) -> np.ndarray:
    kept = np.flatnonzero(labels != ignore_index)
    below = row_peaks(logits[kept]) - logits[kept]
    gap = np.take_along_axis(below, labels[kept, None], 1)
    if label_smoothing:
        gap = gap * (1 - label_smoothing) + row_sums(below / below.shape[1]) * label_smoothing
    loss = np.zeros(len(labels), logits.dtype)
    loss[kept] = (gap + np.log(row_sums(np.exp(-below))))[:, 0]
    return loss


@arena.kernel("cross_entropy_grad")
@in_float32
def cross_entropy_grad(
    logits: np.ndarray,
    labels: np.ndarray,
    upstream: np.ndarray,
    *,
    ignore_index: int,
    label_smoothing: float,
) -> np.ndarray:
    kept = np.flatnonzero(labels != ignore_index)
    slopes = probabilities(logits[kept]) - label_smoothing / logits.shape[1]
    slopes[np.arange(len(kept)), labels[kept]] -= 1 - label_smoothing
    gradient = np.zeros_like(logits)
    gradient[kept] = slopes * upstream[kept, None]
    return gradient


@arena.kernel("moe_route")
def moe_route(
    logits: np.ndarray, *, top_k: int, renormalize: bool
) -> tuple[np.ndarray, np.ndarray]:
    logits = logits.astype(np.float32)
    experts = np.argsort(-logits, kind="stable")[:, :top_k]
    if renormalize:
        return probabilities(np.take_along_axis(logits, experts, 1)), experts
    return np.take_along_axis(probabilities(logits), experts, 1), experts
