"""Comparisons, logic and selection."""

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import pointwise


@triton.jit
def _equal(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x == y


@arena.kernel("equal", place="cuda")
def equal(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_equal, x, y, dtype=torch.bool)


@triton.jit
def _not_equal(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x != y


@arena.kernel("not_equal", place="cuda")
def not_equal(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_not_equal, x, y, dtype=torch.bool)


@triton.jit
def _less_than(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x < y


@arena.kernel("less_than", place="cuda")
def less_than(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_less_than, x, y, dtype=torch.bool)


@triton.jit
def _less_equal(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x <= y


@arena.kernel("less_equal", place="cuda")
def less_equal(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_less_equal, x, y, dtype=torch.bool)


@triton.jit
def _greater_than(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x > y


@arena.kernel("greater_than", place="cuda")
def greater_than(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_greater_than, x, y, dtype=torch.bool)


@triton.jit
def _greater_equal(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x >= y


@arena.kernel("greater_equal", place="cuda")
def greater_equal(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_greater_equal, x, y, dtype=torch.bool)


@triton.jit
def _logical_and(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x & y


@arena.kernel("logical_and", place="cuda")
def logical_and(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_logical_and, x, y, dtype=torch.bool)


@triton.jit
def _logical_or(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x | y


@arena.kernel("logical_or", place="cuda")
def logical_or(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_logical_or, x, y, dtype=torch.bool)


@triton.jit
def _logical_xor(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x ^ y


@arena.kernel("logical_xor", place="cuda")
def logical_xor(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_logical_xor, x, y, dtype=torch.bool)


@triton.jit
def _where(condition: tl.tensor, x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.where(condition, x, y)


@arena.kernel("where", place="cuda")
def where(condition: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return pointwise(_where, condition, x, y, dtype=x.dtype)
