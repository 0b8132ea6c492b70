"""A mixture of experts: choosing them, and adding up what they give."""

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, over_rows, own_rows, row_sums, tile_at


@compiled_once
def _route(
    logits: tl.tensor,
    weights: tl.tensor,
    experts: tl.tensor,
    top_k: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    RENORMALIZE: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    expert, at, inside = tile_at(0, row, rows, n, COLUMNS)
    scores = fetch(logits + at, inside, -float("inf"))
    powers = tl.exp(scores - tl.max(scores, 1, keep_dims=True))
    rank = tl.full((ROWS, COLUMNS), -1, tl.int32)
    for turn in range(top_k):
        left = tl.where(rank < 0, scores, -float("inf"))
        is_best = (rank < 0) & (left == tl.max(left, 1, keep_dims=True))
        first = tl.min(tl.where(is_best, expert, COLUMNS), 1, keep_dims=True)
        rank = tl.where(expert == first, turn, rank)
    total = row_sums(tl.where(rank >= 0, powers, 0.0) if RENORMALIZE else powers)
    tl.store(weights + row * top_k + rank, powers / total, inside & (rank >= 0))
    tl.store(experts + row * top_k + rank, expert, inside & (rank >= 0))


@arena.kernel("moe_route", place="cuda", dtypes=FLOATS)
def moe_route(
    logits: torch.Tensor, *, top_k: int, renormalize: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    rows, n = logits.shape
    weights = logits.new_empty((rows, top_k), dtype=torch.float32)
    experts = logits.new_empty((rows, top_k), dtype=torch.int32)
    width = 64 if n <= 64 else max(512, triton.next_power_of_2(n))  # a whole row
    height = max(4096 // width, 1)
    if rows:
        arguments = logits.contiguous(), weights, experts, top_k, rows, n
        _route[triton.cdiv(rows, height),](*arguments, height, width, renormalize)
    return weights, experts


@compiled_once
def _combine(
    x: tl.tensor,
    sources: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    k: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        total = tl.zeros((ROWS, COLUMNS), tl.float32)
        for i in range(k):
            source = tl.load(sources + row * k + i, row < rows, 0).to(tl.int64)
            weight = fetch(weights + row * k + i, row < rows)
            total += weight * fetch(x + source * n + column, inside)
        tl.store(out + at, total, inside)


@arena.kernel("moe_combine", place="cuda", dtypes=FLOATS)
def moe_combine(x: torch.Tensor, rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    (tokens, k), n = rows.shape, x.shape[1]
    out, dense = x.new_empty((tokens, n)), (x.contiguous(), rows.contiguous(), weights.contiguous())
    over_rows(_combine, tokens, n, *dense, out, k)
    return out
