"""Layer, RMS, batch, group and instance normalisation."""

import math

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, over_rows, own_rows, row_sums, tile_at


@triton.jit
def _summed(x: tl.tensor, residual: tl.tensor, at: tl.tensor, inside: tl.tensor) -> tl.tensor:
    tile = fetch(x + at, inside)
    if residual is not None:
        tile += fetch(residual + at, inside)
    return tile


@triton.jit
def moments(
    x: tl.tensor,
    residual: tl.tensor,
    epsilon: tl.tensor,
    row: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    COLUMNS: tl.constexpr,
    CENTRE: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The mean of each row (0 unless CENTRE), and 1 over its deviation from that."""
    mean = tl.zeros(row.shape, tl.float32)
    if CENTRE:  # in a pass of its own: E[x^2] - E[x]^2 cancels
        for start in range(0, n, COLUMNS):
            _, at, inside = tile_at(start, row, rows, n, COLUMNS)
            mean += row_sums(_summed(x, residual, at, inside))
        mean /= n
    squares = tl.zeros(row.shape, tl.float32)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        centred = tl.where(inside, _summed(x, residual, at, inside) - mean, 0.0)
        squares += row_sums(centred * centred)
    return mean, tl.rsqrt(squares / n + epsilon)


@compiled_once
def _layer_norm(
    x: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    epsilon: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    mean, inverse = moments(x, None, epsilon, row, rows, n, COLUMNS, True)
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        normal = (fetch(x + at, inside) - mean) * inverse
        gain, shift = fetch(scale + column, column < n), fetch(bias + column, column < n)
        tl.store(out + at, normal * gain + shift, inside)


@arena.kernel("layer_norm", place="cuda", dtypes=FLOATS)
def layer_norm(
    x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor, *, epsilon: float
) -> torch.Tensor:
    out, dense = x.new_empty(x.shape), (x.contiguous(), scale.contiguous(), bias.contiguous())
    over_rows(_layer_norm, math.prod(x.shape[:-1]), x.shape[-1], *dense, out, epsilon)
    return out


@compiled_once
def _rms_norm(
    x: tl.tensor,
    residual: tl.tensor,
    scale: tl.tensor,
    out: tl.tensor,
    total: tl.tensor,
    epsilon: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    inverse = moments(x, residual, epsilon, row, rows, n, COLUMNS, False)[1]
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        tile = _summed(x, residual, at, inside)
        tl.store(out + at, tile * inverse * fetch(scale + column, column < n), inside)
        if total is not None:
            tl.store(total + at, tile, inside)


@arena.kernel("rms_norm", place="cuda", dtypes=FLOATS)
def rms_norm(x: torch.Tensor, scale: torch.Tensor, *, epsilon: float) -> torch.Tensor:
    out, dense = x.new_empty(x.shape), (x.contiguous(), None, scale.contiguous())
    over_rows(_rms_norm, math.prod(x.shape[:-1]), x.shape[-1], *dense, out, None, epsilon)
    return out


@arena.kernel("fused_add_rms_norm", place="cuda", dtypes=FLOATS)
def fused_add_rms_norm(
    x: torch.Tensor, residual: torch.Tensor, scale: torch.Tensor, *, epsilon: float
) -> tuple[torch.Tensor, torch.Tensor]:
    outputs = x.new_empty(x.shape), x.new_empty(x.shape)
    dense = x.contiguous(), residual.contiguous(), scale.contiguous()
    over_rows(_rms_norm, math.prod(x.shape[:-1]), x.shape[-1], *dense, *outputs, epsilon)
    return outputs


@compiled_once
def _group_norm(
    x: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    groups: tl.tensor,
    pixels: tl.tensor,
    epsilon: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)  # one group of one image
    mean, inverse = moments(x, None, epsilon, row, rows, n, COLUMNS, True)
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        channel = row % groups * (n // pixels) + column // pixels
        normal = (fetch(x + at, inside) - mean) * inverse
        gain, shift = fetch(scale + channel, inside), fetch(bias + channel, inside)
        tl.store(out + at, normal * gain + shift, inside)


@arena.kernel("group_norm", place="cuda", dtypes=FLOATS)
def group_norm(
    x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor, *, groups: int, epsilon: float
) -> torch.Tensor:
    out, dense = x.new_empty(x.shape), (x.contiguous(), scale.contiguous(), bias.contiguous())
    if x.numel():
        rows, pixels = len(x) * groups, math.prod(x.shape[2:])
        over_rows(_group_norm, rows, x.numel() // rows, *dense, out, groups, pixels, epsilon)
    return out


@arena.kernel("instance_norm", place="cuda", dtypes=FLOATS)
def instance_norm(
    x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor, *, epsilon: float
) -> torch.Tensor:
    return group_norm(x, scale, bias, groups=x.shape[1], epsilon=epsilon)


@compiled_once
def _batch_norm(
    x: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    mean: tl.tensor,
    variance: tl.tensor,
    out: tl.tensor,
    channels: tl.tensor,
    epsilon: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)  # one channel of one image
    channel = row % channels
    gain = fetch(scale + channel, row < rows)
    gain *= tl.rsqrt(fetch(variance + channel, row < rows) + epsilon)
    centre, shift = fetch(mean + channel, row < rows), fetch(bias + channel, row < rows)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        tl.store(out + at, (fetch(x + at, inside) - centre) * gain + shift, inside)


@arena.kernel("batch_norm", place="cuda", dtypes=FLOATS)
def batch_norm(
    x: torch.Tensor,
    scale: torch.Tensor,
    bias: torch.Tensor,
    mean: torch.Tensor,
    variance: torch.Tensor,
    *,
    epsilon: float,
) -> torch.Tensor:
    out, (images, channels, *space) = x.new_empty(x.shape), x.shape
    dense = [tensor.contiguous() for tensor in (x, scale, bias, mean, variance)]
    over_rows(_batch_norm, images * channels, math.prod(space), *dense, out, channels, epsilon)
    return out
