"""Reductions and scans. They combine in a tree, as a GPU does, and whole blocks at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton.language as tl

from .builder import SEMANTIC
from .values import numbers, rounded, shape_of, tensor


class BranchOnBlock(ValueError):
    """An `if` met a block where it needs a scalar."""


@dataclass(frozen=True, slots=True)
class Combiner:
    original: Callable[..., Any]
    run: Callable[..., Any]

    def __call__(self, blocks: Sequence[Any], *sides: list[np.ndarray]) -> list[np.ndarray]:
        shape = sides[0][0].shape
        arguments = [
            tensor(part, block.dtype, shape)
            for side in sides
            for part, block in zip(side, blocks, strict=True)
        ]
        try:
            results = self.run(*arguments)
        except BranchOnBlock:
            results = each(self.run, arguments)
        return [np.broadcast_to(part.handle.data, shape) for part in _tensors(results)]


def _tensors(values: Any) -> list[Any]:
    several = isinstance(values, list | tuple | tl.tuple)
    return [SEMANTIC.to_tensor(value) for value in (values if several else [values])]


def _like(values: Any, results: list[Any]) -> Any:
    return tuple(results) if isinstance(values, list | tuple | tl.tuple) else results[0]


def each(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Apply a function of scalars to every element."""
    blocks = _tensors(arguments)
    shape = np.broadcast_shapes(*map(shape_of, blocks))
    flat = [np.broadcast_to(block.handle.data, shape or 1).reshape(-1, 1) for block in blocks]
    results = [
        function(*(tensor(x, block.dtype, ()) for x, block in zip(lane, blocks, strict=True)))
        for lane in zip(*flat, strict=True)
    ]
    columns = [
        tensor(np.array([x.handle.data for x in column]).reshape(shape), column[0].dtype, shape)
        for column in zip(*map(_tensors, results), strict=True)
    ]
    return _like(results[0], columns)


def positions(block: Any, axis: int | None) -> Any:
    shape = shape_of(block)
    if axis is None:
        indices = np.arange(block.handle.data.size, dtype=np.int32).reshape(shape)
    else:
        indices = np.broadcast_to(np.indices(shape, np.int32, sparse=True)[axis], shape)
    return tensor(indices, tl.int32, shape)


def reduce(values: Any, axis: int | None, combine: Combiner, keep_dims: bool) -> Any:
    blocks = _tensors(values)
    shape = shape_of(blocks[0])
    kept = [1] * len(shape) if axis is None else list(shape)
    if axis is not None:
        kept[axis] = 1
    if (known := _known(combine, blocks)) is not None:
        data = numbers(blocks[0].handle)
        if known is not np.add and data.dtype.kind == "f":
            data = data * 1  # makes signalling NaNs quiet, so that they are ignored too
        parts = [rounded(known.reduce(data, axis, data.dtype, keepdims=True), blocks[0].dtype).data]
    else:
        parts = [block.handle.data for block in blocks]
        parts = [x.reshape(-1) if axis is None else np.moveaxis(x, axis, -1) for x in parts]
        while parts[0].shape[-1] > 1:
            parts = combine(blocks, [x[..., ::2] for x in parts], [x[..., 1::2] for x in parts])
    if not keep_dims:
        del kept[slice(None) if axis is None else axis]
    shape = tuple(kept)
    return _like(
        values,
        [tensor(x.reshape(shape), b.dtype, shape) for x, b in zip(parts, blocks, strict=True)],
    )


def scan(values: Any, axis: int, combine: Combiner, reverse: bool) -> Any:
    blocks = _tensors(values)
    order = np.s_[..., :: -1 if reverse else 1]
    parts = [np.moveaxis(block.handle.data, axis, -1)[order] for block in blocks]
    lanes = np.arange(parts[0].shape[-1])
    for level in range(len(lanes).bit_length() - 1):
        combined = combine(blocks, [np.roll(x, 2**level, -1) for x in parts], parts)
        parts = [np.where(lanes < 2**level, *pair) for pair in zip(parts, combined, strict=True)]
    parts = [np.ascontiguousarray(np.moveaxis(x[order], -1, axis)) for x in parts]
    return _like(values, [tensor(x, b.dtype, x.shape) for x, b in zip(parts, blocks, strict=True)])


def _known(combine: Combiner, blocks: list[Any]) -> np.ufunc | None:
    """The ufunc that does the same. A narrow sum has none: it rounds at every step."""
    if combine.original is tl.standard._sum_combine.fn:
        return np.add if blocks[0].dtype.primitive_bitwidth >= 32 else None
    extremes = {tl.standard._elementwise_max.fn: np.fmax, tl.standard._elementwise_min.fn: np.fmin}
    return extremes.get(combine.original)
