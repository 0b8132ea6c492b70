"""Flash attention on dense, packed and paged keys.

The query heads that share a key head share a tile, so each key is loaded once for all of them.
Probabilities are rounded to the inputs' dtype for the tensor cores, hence `compute="storage"`.
"""

from typing import Any

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, online_softmax, row_sums

_QUERIES, _KEYS, _LARGEST_HEAD = 64, 64, 128


@triton.jit
def _attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    visible: tl.tensor,
    stride: tl.tensor,
    pages: tl.tensor,
    slots: tl.tensor,
    d: tl.tensor,
    scale: tl.tensor,
    KEYS: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    """`q` and `out` point to a column of queries, each of which sees its first `visible` keys."""
    feature = tl.arange(0, FEATURES)[None, :]
    active = (visible > 0) & (feature < d)
    queries = tl.load(q + feature, active, 0.0)
    peak = tl.full(visible.shape, -float("inf"), tl.float32)
    total, mixed = tl.zeros(visible.shape, tl.float32), tl.zeros(queries.shape, tl.float32)
    stop = tl.max(visible).to(tl.int32)
    for start in range(0, stop, KEYS):
        token = start + tl.arange(0, KEYS)
        place = token.to(tl.int64)
        if pages is not None:
            place = tl.load(pages + token // slots, token < stop, 0).to(tl.int64) * slots
            place += token % slots
        at, inside = place[:, None] * stride + feature, (token[:, None] < stop) & (feature < d)
        scores = tl.dot(queries, tl.trans(tl.load(k + at, inside, 0.0)), input_precision="ieee")
        scores = tl.where(token[None, :] < visible, scores * scale, -float("inf"))
        peak, weights, decay = online_softmax(peak, scores)
        total = total * decay + row_sums(weights)
        values = tl.load(v + at, inside, 0.0)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * decay, input_precision="ieee")
    tl.store(out + feature, mixed / total, active)


@triton.jit
def _own_queries(
    tiles: tl.tensor, heads: tl.tensor, group: tl.tensor, QUERIES: tl.constexpr
) -> tuple[tl.tensor, ...]:
    """This program's sequence and key head, and the token and query head of each of its rows."""
    program = tl.program_id(0).to(tl.int64)
    row = program % tiles * QUERIES + tl.arange(0, QUERIES)[:, None]
    head = program // tiles % heads
    return program // tiles // heads, head, row // group, head * group + row % group


@compiled_once
def _dense(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    causal: tl.tensor,
    tiles: tl.tensor,
    heads: tl.tensor,
    group: tl.tensor,
    d: tl.tensor,
    scale: tl.tensor,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    batch, head, token, query_head = _own_queries(tiles, heads, group, QUERIES)
    visible = tl.where(token < m, n - causal * (m - 1 - token), 0)
    at, keys = (
        ((batch * heads * group + query_head) * m + token) * d,
        (batch * heads + head) * n * d,
    )
    _attend(q + at, k + keys, v + keys, out + at, visible, d, None, 0, d, scale, KEYS, FEATURES)


@compiled_once
def _packed(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    starts: tl.tensor,
    causal: tl.tensor,
    tiles: tl.tensor,
    heads: tl.tensor,
    group: tl.tensor,
    d: tl.tensor,
    scale: tl.tensor,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    sequence, head, token, query_head = _own_queries(tiles, heads, group, QUERIES)
    first = tl.load(starts + sequence).to(tl.int64)
    n = tl.load(starts + sequence + 1) - first
    visible = tl.where(token < n, n - causal * (n - 1 - token), 0)
    at, keys = ((first + token) * heads * group + query_head) * d, (first * heads + head) * d
    k, v = k + keys, v + keys
    _attend(q + at, k, v, out + at, visible, heads * d, None, 0, d, scale, KEYS, FEATURES)


@compiled_once
def _paged(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    pages: tl.tensor,
    lengths: tl.tensor,
    width: tl.tensor,
    slots: tl.tensor,
    tiles: tl.tensor,
    heads: tl.tensor,
    group: tl.tensor,
    d: tl.tensor,
    scale: tl.tensor,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    sequence, head, token, query_head = _own_queries(tiles, heads, group, QUERIES)
    visible = tl.where(token == 0, tl.load(lengths + sequence), 0)
    at = (sequence * heads * group + query_head) * d
    k, v, pages = k + head * d, v + head * d, pages + sequence * width
    _attend(q + at, k, v, out + at, visible, heads * d, pages, slots, d, scale, KEYS, FEATURES)


def _launch(
    kernel: triton.JITFunction,
    operands: tuple[torch.Tensor, ...],
    extras: tuple[Any, ...],
    *,
    sequences: int,
    tokens: int,
    heads: int,
    scale: float,
) -> torch.Tensor:
    q, k, v = (x.contiguous() for x in operands)
    out, group, d = torch.empty_like(q), q.shape[1] // heads, q.shape[-1]
    if out.numel():
        tiles = triton.cdiv(tokens * group, _QUERIES)
        blocks = _QUERIES, _KEYS, features_for(d)
        arguments = q, k, v, out, *extras, tiles, heads, group, d, float(scale), *blocks
        kernel[sequences * heads * tiles,](*arguments, num_warps=8, num_stages=1)
    return out


def features_for(d: int) -> int:
    return 32 if d <= 32 else _LARGEST_HEAD


def head_fits(q: Any, *tensors: object, **attrs: object) -> bool:
    return q.shape[-1] <= _LARGEST_HEAD


@arena.kernel("attention", place="cuda", dtypes=FLOATS, compute="storage", requires=head_fits)
def attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *, scale: float, causal: bool
) -> torch.Tensor:
    (batch, heads, n, _), m = k.shape, q.shape[2]
    extras = m, n, int(causal)
    return _launch(_dense, (q, k, v), extras, sequences=batch, tokens=m, heads=heads, scale=scale)


@arena.kernel(
    "varlen_attention", place="cuda", dtypes=FLOATS, compute="storage", requires=head_fits
)
def varlen_attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    starts: torch.Tensor,
    *,
    scale: float,
    causal: bool,
) -> torch.Tensor:
    extras, lengths = (starts.contiguous(), int(causal)), starts.diff()
    counts = {"sequences": len(lengths), "tokens": int(lengths.max()), "heads": k.shape[1]}
    return _launch(_packed, (q, k, v), extras, **counts, scale=scale)


@arena.kernel("paged_attention", place="cuda", dtypes=FLOATS, compute="storage", requires=head_fits)
def paged_attention(
    q: torch.Tensor,
    kcache: torch.Tensor,
    vcache: torch.Tensor,
    pages: torch.Tensor,
    lengths: torch.Tensor,
    *,
    scale: float,
) -> torch.Tensor:
    extras = pages.contiguous(), lengths.contiguous(), pages.shape[1], kcache.shape[1]
    counts = {"sequences": len(q), "tokens": 1, "heads": kcache.shape[2]}
    return _launch(_paged, (q, kcache, vcache), extras, **counts, scale=scale)
