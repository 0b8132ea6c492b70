"""Conversions to and from int8 and float8, and the product with int4 weights."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import clamp
from ._pointwise import FLOATS, pointwise
from ._tiles import compiled_once, fetch, over_rows, own_rows, tile_at
from .matmul import FLOAT8

_TILE, _TERMS = 64, 32


def _along(vector: torch.Tensor, axis: int | None) -> torch.Tensor:
    return vector[:, None] if axis == 0 else vector


@triton.jit
def _nearest_even(x: tl.tensor) -> tl.tensor:
    """For sizes below 2^22: the sum has no bits left for a fraction."""
    return x + 12582912.0 - 12582912.0


@triton.jit
def _to_int8(x: tl.tensor, scale: tl.tensor, zero_point: tl.tensor) -> tl.tensor:
    steps = _nearest_even(clamp(tl.div_rn(x, scale), -256.0, 256.0))
    return clamp(steps + zero_point, -128.0, 127.0)


@arena.kernel("quantize_int8", place="cuda", dtypes=FLOATS)
def quantize_int8(
    x: torch.Tensor, scale: torch.Tensor, zeropoint: torch.Tensor, *, axis: int | None
) -> torch.Tensor:
    return pointwise(_to_int8, x, _along(scale, axis), _along(zeropoint, axis), dtype=torch.int8)


@triton.jit
def _from_int8(x: tl.tensor, scale: tl.tensor, zero_point: tl.tensor) -> tl.tensor:
    return (x.to(tl.float32) - zero_point) * scale


@arena.kernel("dequantize_int8", place="cuda", dtypes="int8")
def dequantize_int8(
    x: torch.Tensor, scale: torch.Tensor, zeropoint: torch.Tensor, *, axis: int | None, to: str
) -> torch.Tensor:
    channels = _along(scale, axis), _along(zeropoint, axis)
    return pointwise(_from_int8, x, *channels, dtype=getattr(torch, to))


@compiled_once
def _dynamic(
    x: tl.tensor,
    out: tl.tensor,
    scales: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    largest = tl.full((ROWS, 1), 1e-10, tl.float32)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        largest = tl.maximum(largest, tl.max(tl.abs(fetch(x + at, inside)), 1, keep_dims=True))
    scale = largest / 127
    tl.store(scales + row, scale, row < rows)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        tl.store(out + at, _nearest_even(fetch(x + at, inside) / scale), inside)


@arena.kernel("dynamic_quantize_int8", place="cuda", dtypes=FLOATS)
def dynamic_quantize_int8(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    out, scales = x.new_empty(x.shape, dtype=torch.int8), x.new_empty(len(x), dtype=torch.float32)
    over_rows(_dynamic, len(x), x.shape[1], x.contiguous(), out, scales)
    return out, scales


@triton.jit
def _to_fp8(x: tl.tensor, scale: tl.tensor, largest: tl.tensor) -> tl.tensor:
    return clamp(tl.div_rn(x, scale), -largest, largest)


@arena.kernel("quantize_fp8", place="cuda", dtypes=FLOATS)
def quantize_fp8(
    x: torch.Tensor, scale: torch.Tensor, *, axis: int | None, to: str
) -> torch.Tensor:
    dtype = getattr(torch, to)
    return pointwise(
        _to_fp8, x, _along(scale, axis), scalars=(torch.finfo(dtype).max,), dtype=dtype
    )


@triton.jit
def _from_fp8(x: tl.tensor, scale: tl.tensor) -> tl.tensor:
    return x.to(tl.float32) * scale


@arena.kernel("dequantize_fp8", place="cuda", dtypes=FLOAT8)
def dequantize_fp8(
    x: torch.Tensor, scale: torch.Tensor, *, axis: int | None, to: str
) -> torch.Tensor:
    return pointwise(_from_fp8, x, _along(scale, axis), dtype=getattr(torch, to))


@compiled_once
def _int4_product(
    x: tl.tensor,
    w: tl.tensor,
    scales: tl.tensor,
    zeros: tl.tensor,
    out: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    group_size: tl.tensor,
    TILE: tl.constexpr,
    TERMS: tl.constexpr,
) -> None:
    program, across = tl.program_id(0).to(tl.int64), tl.cdiv(n, TILE)
    row = program // across * TILE + tl.arange(0, TILE)[:, None]
    column = program % across * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TERMS):
        term = start + tl.arange(0, TERMS)
        left = tl.load(x + row * k + term[None, :], row < m, 0.0)
        packed = tl.load(w + term[:, None].to(tl.int64) // 2 * n + column, column < n, 0)
        group = tl.cast(start // group_size, tl.int64) * n + column
        steps = ((packed >> term[:, None] % 2 * 4) & 15) - fetch(zeros + group, column < n)
        # Small integers are exact in any float dtype; scaled weights would not be.
        part = tl.dot(left, steps.to(left.dtype), input_precision="ieee")
        total += part * fetch(scales + group, column < n)
    tl.store(out + row * n + column, total, (row < m) & (column < n))


def _has_whole_tiles(*tensors: object, group_size: int) -> bool:
    return group_size % _TERMS == 0


@arena.kernel("int4_matmul", place="cuda", dtypes=FLOATS, requires=_has_whole_tiles)
def int4_matmul(
    x: torch.Tensor, w: torch.Tensor, scales: torch.Tensor, zeros: torch.Tensor, *, group_size: int
) -> torch.Tensor:
    (m, k), n = x.shape, w.shape[1]
    out, dense = x.new_empty((m, n)), [tensor.contiguous() for tensor in (x, w, scales, zeros)]
    if out.numel():
        grid = (triton.cdiv(m, _TILE) * triton.cdiv(n, _TILE),)
        _int4_product[grid](*dense, out, m, n, k, group_size, _TILE, _TERMS)
    return out
