"""Kernels that walk along the rows of a dense matrix, a tile at a time."""

import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

_TILE = 4096


def compiled_once(kernel: Callable[..., None]) -> triton.JITFunction:
    """`triton.jit` with one binary for all sizes, strides and addresses.

    Triton otherwise compiles anew for each argument that is 1 or a multiple of 16. That buys
    vectorised loads, so use plain `triton.jit` where speed matters more than compile time.
    """
    names = [name for name in inspect.signature(kernel).parameters if not name.isupper()]
    return triton.jit(kernel, do_not_specialize=names)


def tile_for(n: int) -> tuple[int, int]:
    columns = 64 if n <= 256 else 1024
    return _TILE // columns, columns


def over_rows(kernel: triton.JITFunction, rows: int, n: int, *arguments: Any, **flags: Any) -> None:
    """Launch `kernel(*arguments, rows, n, ROWS, COLUMNS, **flags)`."""
    height, width = tile_for(n)
    if rows:
        grid = (triton.cdiv(rows, height),)
        kernel[grid](*arguments, rows, n, ROWS=height, COLUMNS=width, **flags)


@triton.jit
def own_rows(ROWS: tl.constexpr) -> tl.tensor:
    """This program's rows, as a column of 64-bit indices."""
    return tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]


@triton.jit
def tile_at(
    start: tl.tensor, row: tl.tensor, rows: tl.tensor, n: tl.tensor, COLUMNS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The columns from `start` on, their offsets in these rows, and the mask."""
    column = start + tl.arange(0, COLUMNS)[None, :]
    return column, row * n + column, (row < rows) & (column < n)


@triton.jit
def fetch(pointers: tl.tensor, inside: tl.tensor, other: tl.constexpr = 0.0) -> tl.tensor:
    return tl.load(pointers, inside, other).to(tl.float32)


@triton.jit
def row_sums(tile: tl.tensor) -> tl.tensor:
    return tl.sum(tile, 1, keep_dims=True)


@triton.jit
def online_softmax(peak: tl.tensor, tile: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The new running maximum, the tile's weights, and the factor on all earlier weights."""
    higher = tl.maximum(peak, tl.max(tile, 1, keep_dims=True))
    # A row that is all -inf so far must not compute -inf - -inf.
    shift = tl.where(higher == -float("inf"), 0.0, higher)
    return higher, tl.exp(tile - shift), tl.exp(peak - shift)
