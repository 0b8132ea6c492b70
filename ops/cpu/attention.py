"""Attention on dense, packed and paged keys."""

from itertools import pairwise

import numpy as np

import arena

from ._rows import probabilities, row_sums
from ._widening import in_float32


def _grouped(x: np.ndarray, k: np.ndarray) -> np.ndarray:
    """The query heads that share a key head get an axis of their own."""
    return x.reshape(*k.shape[:-2], x.shape[-3] // k.shape[-3], *x.shape[-2:])


def _weights(q: np.ndarray, k: np.ndarray, scale: float, causal: bool) -> np.ndarray:
    scores = np.matmul(_grouped(q, k), k[..., None, :, :].mT) * scale
    if causal:
        m, n = scores.shape[-2:]
        scores[..., np.arange(n) > np.arange(n - m, n)[:, None]] = -np.inf
    return probabilities(scores)


def _attend(q: np.ndarray, k: np.ndarray, v: np.ndarray, scale: float, causal: bool) -> np.ndarray:
    return np.matmul(_weights(q, k, scale, causal), v[..., None, :, :]).reshape(q.shape)


@arena.kernel("attention")
@in_float32
def attention(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, *, scale: float, causal: bool
) -> np.ndarray:
    return _attend(q, k, v, scale, causal)


@arena.kernel("attention_grad")
@in_float32
def attention_grad(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, upstream: np.ndarray, *, scale: float, causal: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    p, upstream = _weights(q, k, scale, causal), _grouped(upstream, k)
    dp = upstream @ v[:, :, None].mT
    dscores = p * (dp - row_sums(p * dp)) * scale
    if causal:  # a NaN in a row must not reach the keys that the row cannot see
        dscores = np.tril(dscores, k.shape[2] - q.shape[2])
    dq = (dscores @ k[:, :, None]).reshape(q.shape)
    return dq, (dscores.mT @ _grouped(q, k)).sum(2), (p.mT @ upstream).sum(2)


@arena.kernel("varlen_attention")
@in_float32
def varlen_attention(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, starts: np.ndarray, *, scale: float, causal: bool
) -> np.ndarray:
    out = np.empty_like(q)
    for start, stop in pairwise(starts):
        queries, keys, values, result = (x[start:stop].transpose(1, 0, 2) for x in (q, k, v, out))
        result[...] = _attend(queries, keys, values, scale, causal)
    return out


@arena.kernel("paged_attention")
@in_float32
def paged_attention(
    q: np.ndarray,
    kcache: np.ndarray,
    vcache: np.ndarray,
    pages: np.ndarray,
    lengths: np.ndarray,
    *,
    scale: float,
) -> np.ndarray:
    out = np.empty_like(q)
    for i, length in enumerate(lengths):
        page, slot = np.divmod(np.arange(length), kcache.shape[1])
        k, v = (cache[pages[i, page], slot].transpose(1, 0, 2) for cache in (kcache, vcache))
        out[i] = _attend(q[i, :, None], k, v, scale, causal=False)[:, 0]
    return out
