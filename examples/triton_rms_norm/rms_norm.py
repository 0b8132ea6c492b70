"""RMS norm in Triton, one program for each row, with its backward."""

import torch
import triton
import triton.language as tl

EPSILON = tl.constexpr(1e-5)


@triton.jit
def _row(pointer, n, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    return tl.load(pointer + tl.program_id(0) * n + column, column < n, 0.0).to(tl.float32)


@triton.jit
def _forward(x, y, n, BLOCK: tl.constexpr):
    column, row = tl.arange(0, BLOCK), _row(x, n, BLOCK)
    scale = tl.rsqrt(tl.sum(row * row) / n + EPSILON)
    tl.store(y + tl.program_id(0) * n + column, row * scale, column < n)


@triton.jit
def _backward(x, dy, dx, n, BLOCK: tl.constexpr):
    column, row, slope = tl.arange(0, BLOCK), _row(x, n, BLOCK), _row(dy, n, BLOCK)
    scale = tl.rsqrt(tl.sum(row * row) / n + EPSILON)
    normed = row * scale
    gradient = (slope - normed * (tl.sum(slope * normed) / n)) * scale
    tl.store(dx + tl.program_id(0) * n + column, gradient, column < n)


def _by_rows(kernel, *tensors):
    tensors = [tensor.contiguous() for tensor in tensors]
    result, (rows, n) = torch.empty_like(tensors[0]), tensors[0].shape
    if result.numel():
        kernel[(rows,)](*tensors, result, n, BLOCK=triton.next_power_of_2(n))
    return result


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return _by_rows(_forward, x)

    @staticmethod
    def backward(context, dy):
        return _by_rows(_backward, *context.saved_tensors, dy)
