"""Operators that move values and leave them as they are."""

import torch
import triton
import triton.language as tl

import arena

from ._functions import identity
from ._pointwise import FLOATS, pointwise

_BLOCK = 1024


def _grid(count: int) -> tuple[int]:
    return (triton.cdiv(count, _BLOCK),)


@triton.jit
def _indices(BLOCK: tl.constexpr) -> tl.tensor:
    return tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)


@arena.kernel("expand", place="cuda")
def expand(x: torch.Tensor, *, expand_times: tuple[int, ...]) -> torch.Tensor:
    # Before each axis goes one of stride 0, which the copy walks as many times as asked.
    pairs = list(zip(expand_times, x.shape, strict=True))
    strides = [step for stride in x.stride() for step in (0, stride)]
    repeated = x.as_strided([length for pair in pairs for length in pair], strides)
    return pointwise(identity, repeated).view([times * length for times, length in pairs])


@arena.kernel("transpose", place="cuda")
def transpose(x: torch.Tensor, *, perm: tuple[int, ...]) -> torch.Tensor:
    return pointwise(identity, x.permute(perm))


@triton.jit(do_not_specialize=["count", "length", "picks", "skipped"])
def _gather(
    x: tl.tensor,
    index: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    length: tl.tensor,
    picks: tl.tensor,
    width: tl.tensor,
    skipped: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = _indices(BLOCK)
    row, inside = at // width, at < count
    picked = tl.load(index + row % picks, inside, 0)
    source = (row // picks * length + picked) * width + at % width
    tl.store(out + at, tl.load(x + source, inside & (picked != skipped), 0.0), inside)


def _take(x: torch.Tensor, index: torch.Tensor, axis: int, skipped: int = -1) -> torch.Tensor:
    """The slices of x along `axis`, with zeros for the index `skipped`."""
    outer, inner = x.shape[:axis], x.shape[axis + 1 :]
    out = x.new_empty((*outer, *index.shape, *inner))
    if count := out.numel():
        sizes = x.shape[axis], index.numel(), inner.numel()
        _gather[_grid(count)](
            x.contiguous(), index.contiguous(), out, count, *sizes, skipped, _BLOCK
        )
    return out


@arena.kernel("gather", place="cuda")
def gather(x: torch.Tensor, index: torch.Tensor, *, axis: int) -> torch.Tensor:
    return _take(x, index, axis % x.ndim)


@arena.kernel("embedding", place="cuda")
def embedding(w: torch.Tensor, ids: torch.Tensor, *, padding_idx: int) -> torch.Tensor:
    return _take(w, ids, 0, padding_idx)


@triton.jit(do_not_specialize=["count", "width"])
def _scatter_add(
    totals: tl.tensor,
    index: tl.tensor,
    updates: tl.tensor,
    count: tl.tensor,
    width: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = _indices(BLOCK)
    inside = at < count
    row = tl.load(index + at // width, inside, 0).to(tl.int64)
    update = tl.load(updates + at, inside).to(tl.float32)
    tl.atomic_add(totals + row * width + at % width, update, inside, sem="relaxed")


@arena.kernel("scatter_add", place="cuda", dtypes=FLOATS)
def scatter_add(x: torch.Tensor, index: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    # Atomic additions in a narrow dtype would round after every term.
    totals = pointwise(identity, x, dtype=torch.float32)
    if count := updates.numel():
        _scatter_add[_grid(count)](
            totals, index.contiguous(), updates.contiguous(), count, x.shape[1], _BLOCK
        )
    return totals.to(x.dtype)


@triton.jit
def _matches(x: tl.tensor, position: tl.tensor) -> tl.tensor:
    return tl.where(x == position, 1.0, 0.0)


@arena.kernel("one_hot", place="cuda")
def one_hot(x: torch.Tensor, *, depth: int, to: str) -> torch.Tensor:
    positions = torch.arange(depth, device=x.device)
    return pointwise(_matches, x[..., None], positions, dtype=getattr(torch, to))


@triton.jit(do_not_specialize=["count", "rows", "columns", "lowest", "highest"])
def _band(
    x: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    lowest: tl.tensor,
    highest: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = _indices(BLOCK)
    diagonal = at % columns - at // columns % rows
    kept = (at < count) & (lowest <= diagonal) & (diagonal <= highest)
    tl.store(out + at, tl.load(x + at, kept, 0.0), at < count)


def _diagonals(x: torch.Tensor, lowest: int, highest: int) -> torch.Tensor:
    out = x.new_empty(x.shape)
    if count := out.numel():
        _band[_grid(count)](x.contiguous(), out, count, *x.shape[-2:], lowest, highest, _BLOCK)
    return out


@arena.kernel("tril", place="cuda")
def tril(x: torch.Tensor, *, diagonal: int) -> torch.Tensor:
    return _diagonals(x, -x.shape[-2], diagonal)


@arena.kernel("triu", place="cuda")
def triu(x: torch.Tensor, *, diagonal: int) -> torch.Tensor:
    return _diagonals(x, diagonal, x.shape[-1])
