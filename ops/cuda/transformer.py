"""Rotary embeddings and gated linear units."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import gelu_tanh_gate, logistic
from ._pointwise import FLOATS, pointwise
from ._tiles import compiled_once, fetch, over_rows, own_rows, tile_at


@compiled_once
def _rope(
    x: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
    positions: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    step: tl.tensor,
    gap: tl.tensor,
    rows: tl.tensor,
    pairs: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)  # one head of one token
    position = tl.load(positions + row // heads, row < rows, 0).to(tl.int64)
    for start in range(0, pairs, COLUMNS):
        pair, _, inside = tile_at(start, row, rows, pairs, COLUMNS)
        first, angle = row * 2 * pairs + pair * step, position * pairs + pair
        a, b = fetch(x + first, inside), fetch(x + first + gap, inside)
        c, s = fetch(cos + angle, inside), fetch(sin + angle, inside)
        tl.store(out + first, a * c - b * s, inside)
        tl.store(out + first + gap, a * s + b * c, inside)


@arena.kernel("rope", place="cuda", dtypes=FLOATS)
def rope(
    x: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    positions: torch.Tensor,
    *,
    interleaved: bool,
) -> torch.Tensor:
    out, (tokens, heads, d) = x.new_empty(x.shape), x.shape
    dense = [tensor.contiguous() for tensor in (x, cos, sin, positions)]
    step, gap = (2, 1) if interleaved else (1, d // 2)
    over_rows(_rope, tokens * heads, d // 2, *dense, out, heads, step, gap)
    return out


@triton.jit
def _swiglu(gate: tl.tensor, up: tl.tensor) -> tl.tensor:
    return gate * logistic(gate) * up


@arena.kernel("swiglu", place="cuda", dtypes=FLOATS)
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return pointwise(_swiglu, gate, up)


@triton.jit
def _gate_grad(gate: tl.tensor, up: tl.tensor, upstream: tl.tensor) -> tl.tensor:
    return logistic(gate) * (1 + gate * logistic(-gate)) * up * upstream


@arena.kernel("swiglu_grad", place="cuda", dtypes=FLOATS)
def swiglu_grad(
    gate: torch.Tensor, up: torch.Tensor, upstream: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    return pointwise(_gate_grad, gate, up, upstream), pointwise(_swiglu, gate, upstream)


@triton.jit
def _geglu(gate: tl.tensor, up: tl.tensor) -> tl.tensor:
    return gate * gelu_tanh_gate(gate) * up


@arena.kernel("geglu", place="cuda", dtypes=FLOATS)
def geglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return pointwise(_geglu, gate, up)
