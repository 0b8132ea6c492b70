"""Convolution as an implicit product of matrices: pixels by taps, times taps by filters."""

import torch
import triton
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch

Pair = tuple[int, int]
_PIXELS, _FILTERS, _TERMS = 128, 32, 32


@compiled_once
def _convolve(
    x: tl.tensor,
    filters: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    h: tl.tensor,
    w: tl.tensor,
    kh: tl.tensor,
    kw: tl.tensor,
    out_h: tl.tensor,
    out_w: tl.tensor,
    stride_h: tl.tensor,
    stride_w: tl.tensor,
    pad_h: tl.tensor,
    pad_w: tl.tensor,
    step_h: tl.tensor,
    step_w: tl.tensor,
    pixels: tl.tensor,
    groups: tl.tensor,
    o: tl.tensor,
    terms: tl.tensor,
    PIXELS: tl.constexpr,
    FILTERS: tl.constexpr,
    TERMS: tl.constexpr,
) -> None:
    program, across = tl.program_id(0).to(tl.int64), tl.cdiv(o, FILTERS)
    group = program // across % groups
    pixel = program // across // groups * PIXELS + tl.arange(0, PIXELS)[:, None]
    column = program % across * FILTERS + tl.arange(0, FILTERS)[None, :]
    image, spot, channel = pixel // out_w // out_h, pixel % (out_h * out_w), group * o + column
    top, left = spot // out_w * stride_h - pad_h, spot % out_w * stride_w - pad_w
    first_plane = (image * groups + group) * (terms // (kh * kw))
    total = tl.zeros((PIXELS, FILTERS), tl.float32)
    for start in range(0, terms, TERMS):
        term = start + tl.arange(0, TERMS)
        tap = term[None, :]
        i, j = top + tap // kw % kh * step_h, left + tap % kw * step_w
        inside = (pixel < pixels) & (tap < terms) & (i >= 0) & (i < h) & (j >= 0) & (j < w)
        patch = tl.load(x + ((first_plane + tap // (kh * kw)) * h + i) * w + j, inside, 0.0)
        present = (term[:, None] < terms) & (column < o)
        weights = tl.load(filters + channel * terms + term[:, None], present, 0.0)
        total = tl.dot(patch, weights, total, input_precision="ieee")
    total += fetch(bias + channel, column < o)
    at = (image * groups * o + channel) * out_h * out_w + spot
    tl.store(out + at, total, (pixel < pixels) & (column < o))


@arena.kernel("conv2d", place="cuda", dtypes=FLOATS)
def conv2d(
    input: torch.Tensor,
    filter: torch.Tensor,
    bias: torch.Tensor,
    *,
    strides: Pair,
    paddings: Pair,
    dilations: Pair,
    groups: int,
) -> torch.Tensor:
    image, window, o = input.shape[2:], filter.shape[2:], len(filter) // groups
    out_h, out_w = (
        (image[i] + 2 * paddings[i] - dilations[i] * (window[i] - 1) - 1) // strides[i] + 1
        for i in (0, 1)
    )
    out, pixels = (
        input.new_empty((len(input), len(filter), out_h, out_w)),
        len(input) * out_h * out_w,
    )
    if out.numel():
        geometry = *image, *window, out_h, out_w, *strides, *paddings, *dilations
        dense = input.contiguous(), filter.contiguous(), bias.contiguous()
        grid = (triton.cdiv(pixels, _PIXELS) * groups * triton.cdiv(o, _FILTERS),)
        counts = pixels, groups, o, filter[0].numel()
        _convolve[grid](*dense, out, *geometry, *counts, _PIXELS, _FILTERS, _TERMS)
    return out
