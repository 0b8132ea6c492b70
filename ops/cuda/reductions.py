"""Reductions, as a tree: each pass folds blocks of columns, until one column is left."""

import math

import torch
import triton
import triton.language as tl

import arena

from ._functions import widened
from ._pointwise import FLOATS, pointwise

Axes = tuple[int, ...]
_ROWS, _COLUMNS = 8, 256


@triton.jit(do_not_specialize=["rows", "length", "divisor"])
def _fold_blocks(
    x: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    divisor: tl.tensor,
    FOLD: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    # One grid axis: the others end at 65,535.
    blocks = tl.maximum(tl.cdiv(length, COLUMNS), 1)
    program = tl.program_id(0).to(tl.int64)
    row = program // blocks * ROWS + tl.arange(0, ROWS)
    column = program % blocks * COLUMNS + tl.arange(0, COLUMNS)
    inside = (row[:, None] < rows) & (column < length)
    folded = FOLD(widened(tl.load(x + row[:, None] * length + column, inside, 0)), inside)
    if divisor is not None:
        folded /= divisor
    tl.store(out + row * blocks + program % blocks, folded, row < rows)


def _reduce(
    fold: triton.JITFunction, x: torch.Tensor, axes: Axes, keepdims: bool, average: bool = False
) -> torch.Tensor:
    """`fold(tile, inside)` reduces each row of a tile that is 0 outside, and is associative."""
    reduced = [axis % x.ndim for axis in axes]
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    rows, length = (math.prod(x.shape[axis] for axis in part) for part in (kept, reduced))
    table = x.permute(*kept, *reduced).contiguous().view(rows, length)
    blocks = 0
    while rows and blocks != 1:
        blocks = max(triton.cdiv(table.shape[1], _COLUMNS), 1)
        dtype = x.dtype if blocks == 1 else torch.promote_types(x.dtype, torch.float32)
        folded = x.new_empty((rows, blocks), dtype=dtype)
        divisor = float(length) if average and blocks == 1 else None
        grid = (triton.cdiv(rows, _ROWS) * blocks,)
        _fold_blocks[grid](table, folded, rows, table.shape[1], divisor, fold, _ROWS, _COLUMNS)
        table = folded
    shape = [1 if axis in reduced else n for axis, n in enumerate(x.shape)]
    return table.view(shape if keepdims else [shape[axis] for axis in kept])


@triton.jit
def _sum(tile: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return tl.sum(tile, 1)


@triton.jit
def _max(tile: tl.tensor, inside: tl.tensor) -> tl.tensor:
    # tl.max skips NaN, so a sum carries it.
    nan_or_zero = tl.sum(tl.where(tile != tile, tile, 0.0), 1)
    return tl.max(tl.where(inside, tile, float("-inf")), 1) + nan_or_zero


@triton.jit
def _min(tile: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return -_max(-tile, inside)


@triton.jit
def _logsumexp(tile: tl.tensor, inside: tl.tensor) -> tl.tensor:
    tile = tl.where(inside, tile, float("-inf"))
    peak = tl.max(tile, 1)
    peak = tl.where(tl.abs(peak) < float("inf"), peak, 0.0)
    return peak + tl.log(tl.sum(tl.exp(tile - peak[:, None]), 1))


@triton.jit
def _share(out_grad: tl.tensor, count: tl.tensor) -> tl.tensor:
    return out_grad / count


@arena.kernel("mean", place="cuda", dtypes=FLOATS)
def mean(x: torch.Tensor) -> torch.Tensor:
    return _reduce(_sum, x.reshape(-1), (0,), keepdims=True, average=True)


@arena.kernel("mean_grad", place="cuda", dtypes=FLOATS)
def mean_grad(x: torch.Tensor, out_grad: torch.Tensor) -> torch.Tensor:
    return pointwise(_share, out_grad[0].expand(x.shape), scalars=(x.numel(),))


@arena.kernel("reduce_sum", place="cuda", dtypes=(*FLOATS, "float64"))
def reduce_sum(x: torch.Tensor, *, axes: Axes, keepdims: bool) -> torch.Tensor:
    return _reduce(_sum, x, axes, keepdims)


@arena.kernel("reduce_mean", place="cuda", dtypes=FLOATS)
def reduce_mean(x: torch.Tensor, *, axes: Axes, keepdims: bool) -> torch.Tensor:
    return _reduce(_sum, x, axes, keepdims, average=True)


@arena.kernel("reduce_max", place="cuda", dtypes=FLOATS)
def reduce_max(x: torch.Tensor, *, axes: Axes, keepdims: bool) -> torch.Tensor:
    return _reduce(_max, x, axes, keepdims)


@arena.kernel("reduce_min", place="cuda", dtypes=FLOATS)
def reduce_min(x: torch.Tensor, *, axes: Axes, keepdims: bool) -> torch.Tensor:
    return _reduce(_min, x, axes, keepdims)


@arena.kernel("logsumexp", place="cuda", dtypes=FLOATS)
def logsumexp(x: torch.Tensor, *, axes: Axes, keepdims: bool) -> torch.Tensor:
    return _reduce(_logsumexp, x, axes, keepdims)
