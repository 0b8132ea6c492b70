"""Kernels that walk along an axis block by block, with a running result for each row."""

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS

_ROWS, _COLUMNS = 8, 256


@triton.jit(do_not_specialize=["rows", "length", "lag", "reverse"])
def _cumsum(
    x: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    lag: tl.tensor,
    reverse: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    first, step = row * length + reverse * (length - 1), 1 - 2 * reverse
    carry = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, length, COLUMNS):
        column = start + tl.arange(0, COLUMNS)[None, :]
        inside = (row < rows) & (column < length)
        # An exclusive sum reads one place behind: subtracting each term afterwards would cancel.
        terms = tl.load(x + first + (column - lag) * step, inside & (column >= lag), 0.0)
        terms = terms.to(tl.float32)
        tl.store(out + first + column * step, carry + tl.cumsum(terms, 1), inside)
        carry += tl.sum(terms, 1, keep_dims=True)


@arena.kernel("cumsum", place="cuda", dtypes=FLOATS)
def cumsum(x: torch.Tensor, *, axis: int, exclusive: bool, reverse: bool) -> torch.Tensor:
    table = x.movedim(axis, -1).contiguous()
    out, rows = torch.empty_like(table), table.shape[:-1].numel()
    if x.numel():
        grid = (triton.cdiv(rows, _ROWS),)
        _cumsum[grid](
            table, out, rows, x.shape[axis], int(exclusive), int(reverse), _ROWS, _COLUMNS
        )
    return out.movedim(-1, axis)


@triton.jit(do_not_specialize=["rows", "length"])
def _argmax(
    x: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    sign: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    best = tl.full((ROWS,), float("-inf"), tl.float32)
    best_at = tl.zeros((ROWS,), tl.int64)
    nan_at = best_at + length
    for start in range(0, length, COLUMNS):
        column = start + tl.arange(0, COLUMNS)[None, :]
        inside = (row[:, None] < rows) & (column < length)
        tile = tl.load(x + row[:, None] * length + column, inside, 0.0).to(tl.float32) * sign
        nan_at = tl.minimum(nan_at, tl.min(tl.where(tile != tile, column, length), 1))
        tile = tl.where(inside, tile, float("-inf"))
        peak = tl.max(tile, 1)
        peak_at = tl.min(tl.where(tile == peak[:, None], column, length), 1)
        best_at = tl.where(peak > best, peak_at, best_at)
        best = tl.maximum(best, peak)
    tl.store(out + row, tl.where(nan_at < length, nan_at, best_at), row < rows)


def _index_of_extreme(x: torch.Tensor, axis: int, keepdims: bool, sign: float) -> torch.Tensor:
    table = x.movedim(axis, -1).contiguous()
    out = x.new_empty(table.shape[:-1], dtype=torch.int64)
    if rows := out.numel():
        _argmax[(triton.cdiv(rows, _ROWS),)](table, out, rows, x.shape[axis], sign, _ROWS, _COLUMNS)
    return out.unsqueeze(axis) if keepdims else out


@arena.kernel("argmax", place="cuda", dtypes=FLOATS)
def argmax(x: torch.Tensor, *, axis: int, keepdims: bool) -> torch.Tensor:
    return _index_of_extreme(x, axis, keepdims, 1.0)


@arena.kernel("argmin", place="cuda", dtypes=FLOATS)
def argmin(x: torch.Tensor, *, axis: int, keepdims: bool) -> torch.Tensor:
    return _index_of_extreme(x, axis, keepdims, -1.0)
