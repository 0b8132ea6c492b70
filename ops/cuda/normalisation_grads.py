"""The gradients of layer and RMS normalisation."""

import math

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, over_rows, own_rows, row_sums, tile_at, tile_for
from .normalisation import moments


@compiled_once
def _backward(
    x: tl.tensor,
    scale: tl.tensor,
    upstream: tl.tensor,
    dx: tl.tensor,
    dscale: tl.tensor,
    dbias: tl.tensor,
    epsilon: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    CENTRE: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    mean, inverse = moments(x, None, epsilon, row, rows, n, COLUMNS, CENTRE)
    along, level = tl.zeros((ROWS, 1), tl.float32), tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        normal = tl.where(inside, (fetch(x + at, inside) - mean) * inverse, 0.0)
        slope = fetch(upstream + at, inside)
        # Each program sums its own rows; atomic additions would differ from run to run.
        partial = tl.program_id(0).to(tl.int64) * n + column
        tl.store(dscale + partial, tl.sum(slope * normal, 0, keep_dims=True), column < n)
        if CENTRE:
            tl.store(dbias + partial, tl.sum(slope, 0, keep_dims=True), column < n)
        slope *= fetch(scale + column, column < n)
        along += row_sums(slope * normal) / n
        if CENTRE:
            level += row_sums(slope) / n
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        normal = (fetch(x + at, inside) - mean) * inverse
        slope = fetch(upstream + at, inside) * fetch(scale + column, column < n)
        tl.store(dx + at, (slope - level - normal * along) * inverse, inside)


def _gradients(
    x: torch.Tensor, scale: torch.Tensor, upstream: torch.Tensor, epsilon: float, centre: bool
) -> tuple[torch.Tensor, ...]:
    rows, n, dx = math.prod(x.shape[:-1]), x.shape[-1], x.new_empty(x.shape)
    partial = x.new_empty((1 + centre, triton.cdiv(rows, tile_for(n)[0]), n), dtype=torch.float32)
    dense = x.contiguous(), scale.contiguous(), upstream.contiguous()
    over_rows(_backward, rows, n, *dense, dx, partial[0], partial[-1], epsilon, CENTRE=centre)
    return dx, *(sums.sum(0).to(scale.dtype) for sums in partial)


@arena.kernel("layer_norm_grad", place="cuda", dtypes=FLOATS)
def layer_norm_grad(
    x: torch.Tensor,
    scale: torch.Tensor,
    bias: torch.Tensor,
    upstream: torch.Tensor,
    *,
    epsilon: float,
) -> tuple[torch.Tensor, ...]:
    return _gradients(x, scale, upstream, epsilon, centre=True)


@arena.kernel("rms_norm_grad", place="cuda", dtypes=FLOATS)
def rms_norm_grad(
    x: torch.Tensor, scale: torch.Tensor, upstream: torch.Tensor, *, epsilon: float
) -> tuple[torch.Tensor, ...]:
    return _gradients(x, scale, upstream, epsilon, centre=False)
