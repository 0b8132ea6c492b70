"""The gradient of attention, which recomputes the probabilities a tile at a time in float32.

One launch owns tiles of queries and another tiles of keys, so neither needs atomic additions.
"""

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, online_softmax, row_sums
from .attention import features_for, head_fits

_TILE = 32


@triton.jit
def _block(
    start: tl.tensor, count: tl.tensor, d: tl.tensor, TILE: tl.constexpr, FEATURES: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Rows from `start` on of a `count` by `d` matrix, their offsets, and the mask."""
    row, feature = start + tl.arange(0, TILE).to(tl.int64), tl.arange(0, FEATURES)[None, :]
    return row, row[:, None] * d + feature, (row[:, None] < count) & (feature < d)


@triton.jit
def _times(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.dot(a, b, input_precision="ieee")


@triton.jit
def _scores(
    queries: tl.tensor,
    keys: tl.tensor,
    row: tl.tensor,
    token: tl.tensor,
    rows: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    causal: tl.tensor,
    scale: tl.tensor,
) -> tuple[tl.tensor, tl.tensor]:
    """The masked scores, and where a query sees a key. Rows run through a group's heads."""
    seen = (row[:, None] < rows) & (token[None, :] < n - causal * (m - 1 - row[:, None] % m))
    return tl.where(seen, _times(queries, tl.trans(keys)) * scale, -float("inf")), seen


@compiled_once
def _of_queries(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    upstream: tl.tensor,
    dq: tl.tensor,
    statistics: tl.tensor,
    rows: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    d: tl.tensor,
    causal: tl.tensor,
    scale: tl.tensor,
    TILE: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), tl.cdiv(rows, TILE)
    head = program // tiles
    row, own, active = _block(program % tiles * TILE, rows, d, TILE, FEATURES)
    own, k, v = own + head * rows * d, k + head * n * d, v + head * n * d
    queries, slopes = fetch(q + own, active), fetch(upstream + own, active)
    peak = tl.full((TILE, 1), -float("inf"), tl.float32)
    total, shared = tl.zeros((TILE, 1), tl.float32), tl.zeros((TILE, 1), tl.float32)
    for start in range(0, n, TILE):
        token, at, inside = _block(start, n, d, TILE, FEATURES)
        scores, seen = _scores(
            queries, fetch(k + at, inside), row, token, rows, m, n, causal, scale
        )
        peak, weights, decay = online_softmax(peak, scores)
        dp = _times(slopes, tl.trans(fetch(v + at, inside)))
        total = total * decay + row_sums(weights)
        shared = shared * decay + row_sums(tl.where(seen, weights * dp, 0.0))
    shared /= total
    gradient = tl.zeros((TILE, FEATURES), tl.float32)
    for start in range(0, n, TILE):
        token, at, inside = _block(start, n, d, TILE, FEATURES)
        keys = fetch(k + at, inside)
        scores, seen = _scores(queries, keys, row, token, rows, m, n, causal, scale)
        dp = _times(slopes, tl.trans(fetch(v + at, inside)))
        dscores = tl.where(seen, tl.exp(scores - peak) / total * (dp - shared) * scale, 0.0)
        gradient += _times(dscores, keys)
    tl.store(dq + own, gradient, active)
    saved, kept = statistics + 3 * (head * rows + row[:, None]), row[:, None] < rows
    tl.store(saved, peak, kept)
    tl.store(saved + 1, total, kept)
    tl.store(saved + 2, shared, kept)


@compiled_once
def _of_keys(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    upstream: tl.tensor,
    dk: tl.tensor,
    dv: tl.tensor,
    statistics: tl.tensor,
    rows: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    d: tl.tensor,
    causal: tl.tensor,
    scale: tl.tensor,
    TILE: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), tl.cdiv(n, TILE)
    head = program // tiles
    token, own, active = _block(program % tiles * TILE, n, d, TILE, FEATURES)
    own, q, upstream = own + head * n * d, q + head * rows * d, upstream + head * rows * d
    keys, values = fetch(k + own, active), fetch(v + own, active)
    of_keys, of_values = tl.zeros_like(keys), tl.zeros_like(values)
    for start in range(0, rows, TILE):
        row, at, inside = _block(start, rows, d, TILE, FEATURES)
        queries, slopes = fetch(q + at, inside), fetch(upstream + at, inside)
        saved, kept = statistics + 3 * (head * rows + row[:, None]), row[:, None] < rows
        peak, total, shared = fetch(saved, kept), fetch(saved + 1, kept), fetch(saved + 2, kept)
        scores, seen = _scores(queries, keys, row, token, rows, m, n, causal, scale)
        p = tl.where(seen, tl.exp(scores - peak) / total, 0.0)
        dscores = tl.where(seen, p * (_times(slopes, tl.trans(values)) - shared) * scale, 0.0)
        of_keys += _times(tl.trans(dscores), queries)
        of_values += _times(tl.trans(p), slopes)
    tl.store(dk + own, of_keys, active)
    tl.store(dv + own, of_values, active)


@arena.kernel("attention_grad", place="cuda", dtypes=FLOATS, requires=head_fits)
def attention_grad(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    upstream: torch.Tensor,
    *,
    scale: float,
    causal: bool,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    (batch, heads, n, d), m = k.shape, q.shape[2]
    dq, dk, dv = (x.new_zeros(x.shape) for x in (q, k, v))
    if q.numel():
        rows, dense = q.shape[1] // heads * m, [x.contiguous() for x in (q, k, v, upstream)]
        statistics = q.new_empty((batch, heads, rows, 3), dtype=torch.float32)
        shared = statistics, rows, m, n, d, int(causal), float(scale), _TILE, features_for(d)
        _of_queries[batch * heads * triton.cdiv(rows, _TILE),](*dense, dq, *shared, num_stages=1)
        _of_keys[batch * heads * triton.cdiv(n, _TILE),](*dense, dk, dv, *shared, num_stages=1)
    return dq, dk, dv
