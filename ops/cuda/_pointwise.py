"""One launcher for every formula that works element by element, on any shapes and strides."""

import torch
import triton
import triton.language as tl

from ._functions import widened

FLOATS = ("float32", "float16", "bfloat16")
_BLOCK = 1024


@triton.jit
def _offsets(index: tl.tensor, shape: tl.tensor, strides: tl.tensor, rank: tl.tensor) -> tl.tensor:
    offsets = tl.zeros_like(index)
    for axis in range(rank - 1, -1, -1):
        length = tl.load(shape + axis)
        offsets += index % length * tl.load(strides + axis)
        index //= length
    return offsets


@triton.jit(do_not_specialize=["rank"])
def _pointwise(
    inputs: tl.tuple,
    scalars: tl.tuple,
    out: tl.tensor,
    count: tl.tensor,
    geometry: tl.tensor,
    rank: tl.tensor,
    FORMULA: tl.constexpr,
    EPILOGUE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    operands = ()
    for i in tl.static_range(len(inputs)):
        offsets = index
        if geometry is not None:
            offsets = _offsets(index, geometry, geometry + (i + 1) * rank, rank)
        operands += (widened(tl.load(inputs[i] + offsets, inside)),)  # type: ignore[assignment]
    result = FORMULA(*(operands + scalars))
    if EPILOGUE is not None:
        result = EPILOGUE(result)
    tl.store(out + index, result, inside)


def pointwise(
    formula: triton.JITFunction,
    *inputs: torch.Tensor,
    scalars: tuple[float, ...] = (),
    dtype: torch.dtype | None = None,
    epilogue: triton.JITFunction | None = None,
) -> torch.Tensor:
    """`formula(*inputs, *scalars)` with broadcasting. Narrow floats reach it as float32."""
    inputs = tuple(torch.broadcast_tensors(*inputs))
    out = inputs[0].new_empty(inputs[0].shape, dtype=dtype)
    if not out.numel():
        return out
    geometry = None
    if not all(x.is_contiguous() for x in inputs):
        # A table, since a tuple of arguments would compile anew for each rank and each stride of 1.
        geometry = torch.tensor([out.shape, *(x.stride() for x in inputs)], device=out.device)
    grid = (triton.cdiv(out.numel(), _BLOCK),)
    numbers = tuple(map(float, scalars))
    _pointwise[grid](
        inputs, numbers, out, out.numel(), geometry, out.ndim, formula, epilogue, _BLOCK
    )
    return out
