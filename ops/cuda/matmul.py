"""One tiled product of matrices, for floats, int8 and float8, on any strides."""

import math

import torch
import triton
import triton.language as tl

import arena

from ._functions import rectified
from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch

FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
_TILE = 64


@compiled_once
def _product(
    x: tl.tensor,
    y: tl.tensor,
    row_scales: tl.tensor,
    column_scales: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    x_batch: tl.tensor,
    x_row: tl.tensor,
    x_column: tl.tensor,
    y_batch: tl.tensor,
    y_row: tl.tensor,
    y_column: tl.tensor,
    RELU: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    # One grid axis: the others end at 65,535.
    program, across, down = tl.program_id(0).to(tl.int64), tl.cdiv(n, TILE), tl.cdiv(m, TILE)
    batch = program // across // down
    row = program // across % down * TILE + tl.arange(0, TILE)[:, None]
    column = program % across * TILE + tl.arange(0, TILE)[None, :]
    x += batch * x_batch + row * x_row
    y += batch * y_batch + column * y_column
    total = tl.zeros((TILE, TILE), tl.int32 if x.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, k, TILE):
        term = start + tl.arange(0, TILE).to(tl.int64)
        left = tl.load(x + term[None, :] * x_column, (row < m) & (term[None, :] < k), 0.0)
        right = tl.load(y + term[:, None] * y_row, (term[:, None] < k) & (column < n), 0.0)
        if left.dtype.is_fp8():  # Hopper sums float8 products in about 14 bits
            left, right = left.to(tl.float16), right.to(tl.float16)
        # By default float32 operands are cut to tf32.
        total = tl.dot(left, right, total, input_precision="ieee", out_dtype=total.dtype)
    if row_scales is not None:
        total *= fetch(row_scales + row, row < m) * fetch(column_scales + column, column < n)
    if bias is not None:
        total += fetch(bias + column, column < n)
    if RELU:
        total = rectified(total)
    tl.store(out + (batch * m + row) * n + column, total, (row < m) & (column < n))


def _multiply(
    x: torch.Tensor,
    y: torch.Tensor,
    dtype: torch.dtype | None = None,
    *,
    scales: tuple[torch.Tensor | None, torch.Tensor | None] = (None, None),
    bias: torch.Tensor | None = None,
    relu: bool = False,
) -> torch.Tensor:
    batch, (m, k), n = torch.broadcast_shapes(x.shape[:-2], y.shape[:-2]), x.shape[-2:], y.shape[-1]
    count, out = math.prod(batch), x.new_empty((*batch, m, n), dtype=dtype)
    x, y = x.expand(*batch, m, k).reshape(count, m, k), y.expand(*batch, k, n).reshape(count, k, n)
    if out.numel():
        grid = (count * triton.cdiv(m, _TILE) * triton.cdiv(n, _TILE),)
        _product[grid](x, y, *scales, bias, out, m, n, k, *x.stride(), *y.stride(), relu, _TILE)
    return out


def _flipped(x: torch.Tensor, transpose: bool) -> torch.Tensor:
    return x.mT if transpose else x


@arena.kernel("matmul", place="cuda", dtypes=FLOATS)
def matmul(
    x: torch.Tensor, y: torch.Tensor, *, transpose_x: bool, transpose_y: bool
) -> torch.Tensor:
    return _multiply(_flipped(x, transpose_x), _flipped(y, transpose_y))


@arena.kernel("matmul_grad", place="cuda", dtypes=FLOATS)
def matmul_grad(
    x: torch.Tensor,
    y: torch.Tensor,
    upstream: torch.Tensor,
    *,
    transpose_x: bool,
    transpose_y: bool,
) -> tuple[torch.Tensor, torch.Tensor]:
    # In float32 until the batches that an operand was broadcast to are added up.
    dx = _flipped(_multiply(upstream, _flipped(y, not transpose_y), torch.float32), transpose_x)
    dy = _flipped(_multiply(_flipped(x, not transpose_x), upstream, torch.float32), transpose_y)
    return dx.sum_to_size(x.shape).to(x.dtype), dy.sum_to_size(y.shape).to(y.dtype)


@arena.kernel("fc", place="cuda", dtypes=FLOATS)
def fc(
    input: torch.Tensor, w: torch.Tensor, bias: torch.Tensor, *, activation: str
) -> torch.Tensor:
    rows = input.reshape(math.prod(input.shape[:-1]), len(w))
    out = _multiply(rows, w, bias=bias.contiguous(), relu=activation == "relu")
    return out.view(*input.shape[:-1], len(bias))


@arena.kernel("int8_matmul", place="cuda", dtypes="int8")
def int8_matmul(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return _multiply(x, y, torch.int32)


@arena.kernel("fp8_matmul", place="cuda", dtypes=FLOAT8)
def fp8_matmul(
    x: torch.Tensor, y: torch.Tensor, scalex: torch.Tensor, scaley: torch.Tensor, *, to: str
) -> torch.Tensor:
    scales = scalex.expand(len(x)).contiguous(), scaley.expand(y.shape[1]).contiguous()
    return _multiply(x, y, getattr(torch, to), scales=scales)
