"""Softmax and its logarithm, with an online maximum and sum, for rows of any length."""

import math

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, online_softmax, over_rows, own_rows, row_sums, tile_at


@triton.jit
def peak_and_total(
    x: tl.tensor, row: tl.tensor, rows: tl.tensor, n: tl.tensor, COLUMNS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The maximum of each row, and its sum of exp(x - maximum)."""
    peak = tl.full(row.shape, -float("inf"), tl.float32)
    total = tl.zeros(row.shape, tl.float32)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        peak, weights, decay = online_softmax(peak, fetch(x + at, inside, -float("inf")))
        total = total * decay + row_sums(weights)
    return peak, total


@compiled_once
def _forward(
    x: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    LOG: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    peak, total = peak_and_total(x, row, rows, n, COLUMNS)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        shifted = fetch(x + at, inside) - peak
        tl.store(out + at, shifted - tl.log(total) if LOG else tl.exp(shifted) / total, inside)


@compiled_once
def _backward(
    x: tl.tensor,
    upstream: tl.tensor,
    dx: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    LOG: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    peak, total = peak_and_total(x, row, rows, n, COLUMNS)
    shared = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        slope = fetch(upstream + at, inside)
        if not LOG:
            slope *= tl.exp(fetch(x + at, inside, -float("inf")) - peak) / total
        shared += row_sums(slope)
    for start in range(0, n, COLUMNS):
        _, at, inside = tile_at(start, row, rows, n, COLUMNS)
        slope, p = fetch(upstream + at, inside), tl.exp(fetch(x + at, inside) - peak) / total
        tl.store(dx + at, slope - p * shared if LOG else p * (slope - shared), inside)


def _along(kernel: triton.JITFunction, axis: int, *inputs: torch.Tensor, log: bool) -> torch.Tensor:
    dense = [x.movedim(axis, -1).contiguous() for x in inputs]
    out = torch.empty_like(dense[0])
    over_rows(kernel, math.prod(out.shape[:-1]), out.shape[-1], *dense, out, LOG=log)
    return out.movedim(-1, axis)


@arena.kernel("softmax", place="cuda", dtypes=FLOATS)
def softmax(x: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _along(_forward, axis, x, log=False)


@arena.kernel("softmax_grad", place="cuda", dtypes=FLOATS)
def softmax_grad(x: torch.Tensor, upstream: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _along(_backward, axis, x, upstream, log=False)


@arena.kernel("log_softmax", place="cuda", dtypes=FLOATS)
def log_softmax(x: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _along(_forward, axis, x, log=True)


@arena.kernel("log_softmax_grad", place="cuda", dtypes=FLOATS)
def log_softmax_grad(x: torch.Tensor, upstream: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _along(_backward, axis, x, upstream, log=True)
