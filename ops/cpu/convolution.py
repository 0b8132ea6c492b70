"""Convolutions and pooling of NCHW images, one tap of the window at a time."""

from collections.abc import Iterator

import numpy as np

import arena

from ._widening import in_float32

Pair = tuple[int, int]


def _overlap(offset: int, stride: int, count: int, length: int) -> tuple[slice, slice]:
    """The i below `count` whose pixel, i * stride + offset, is below `length`, and those pixels."""
    first = max(-(offset // stride), 0)
    stop = max(min((length - 1 - offset) // stride + 1, count), first)
    return slice(first, stop), slice(first * stride + offset, stop * stride + offset, stride)


def _taps(
    window: tuple[int, ...],
    positions: tuple[int, ...],
    image: tuple[int, ...],
    strides: Pair,
    paddings: Pair,
    dilations: Pair = (1, 1),
) -> Iterator[tuple[tuple, tuple, tuple]]:
    """Indices of each tap, of the positions where it is inside the image, and of its pixels."""
    rows, columns = (
        [_overlap(tap * dilation - padding, stride, count, length) for tap in range(taps)]
        for taps, count, length, stride, padding, dilation in zip(
            window, positions, image, strides, paddings, dilations, strict=True
        )
    )
    for i, (at_row, row) in enumerate(rows):
        for j, (at_column, column) in enumerate(columns):
            yield (..., i, j), (..., at_row, at_column), (..., row, column)


def _convolve(
    x: np.ndarray, filter: np.ndarray, bias: np.ndarray, groups: int, *geometry: Pair
) -> np.ndarray:
    n, image, window = len(x), x.shape[2:], filter.shape[2:]
    positions = tuple(
        (length + 2 * padding - dilation * (taps - 1) - 1) // stride + 1
        for length, taps, stride, padding, dilation in zip(image, window, *geometry, strict=True)
    )
    columns = np.zeros((*x.shape[:2], *window, *positions), x.dtype)
    for (_, i, j), at, pixels in _taps(window, positions, image, *geometry):
        columns[:, :, i, j][at] = x[pixels]
    terms = filter[0].size
    columns = columns.reshape(n, groups, terms, positions[0] * positions[1])
    out = filter.reshape(groups, -1, terms) @ columns + bias.reshape(groups, -1, 1)
    return out.reshape(n, len(filter), *positions)


@arena.kernel("conv2d")
@in_float32
def conv2d(
    input: np.ndarray,
    filter: np.ndarray,
    bias: np.ndarray,
    *,
    strides: Pair,
    paddings: Pair,
    dilations: Pair,
    groups: int,
) -> np.ndarray:
    return _convolve(input, filter, bias, groups, strides, paddings, dilations)


@arena.kernel("depthwise_conv2d")
@in_float32
def depthwise_conv2d(
    input: np.ndarray,
    filter: np.ndarray,
    bias: np.ndarray,
    *,
    strides: Pair,
    paddings: Pair,
    dilations: Pair,
) -> np.ndarray:
    return _convolve(input, filter, bias, input.shape[1], strides, paddings, dilations)


@arena.kernel("conv2d_transpose")
@in_float32
def conv2d_transpose(
    input: np.ndarray,
    filter: np.ndarray,
    bias: np.ndarray,
    *,
    strides: Pair,
    paddings: Pair,
    dilations: Pair,
    output_padding: Pair,
    groups: int,
) -> np.ndarray:
    (n, channels, h, w), window = input.shape, filter.shape[2:]
    image = tuple(
        (count - 1) * stride - 2 * padding + dilation * (taps - 1) + 1 + extra
        for count, taps, stride, padding, dilation, extra in zip(
            (h, w), window, strides, paddings, dilations, output_padding, strict=True
        )
    )
    x = input.reshape(n, groups, channels // groups, h * w)
    filter = filter.reshape(groups, channels // groups, -1, *window)
    out = np.zeros((n, len(bias), *image), input.dtype) + bias[:, None, None]
    for tap, at, pixels in _taps(window, (h, w), image, strides, paddings, dilations):
        out[pixels] += (filter[tap].mT @ x).reshape(n, len(bias), h, w)[at]
    return out


def _window_starts(
    length: int, taps: int, stride: int, padding: int, ceil_mode: bool
) -> np.ndarray:
    last = length + padding - taps + (stride - 1 if ceil_mode else 0)
    return np.arange(-padding, min(last + 1, length), stride)


@arena.kernel("pool2d")
@in_float32
def pool2d(
    x: np.ndarray,
    *,
    pooling_type: str,
    ksize: Pair,
    strides: Pair,
    paddings: Pair,
    ceil_mode: bool,
    exclusive: bool,
) -> np.ndarray:
    counts = []
    for length, taps, stride, padding in zip(x.shape[2:], ksize, strides, paddings, strict=True):
        starts = _window_starts(length, taps, stride, padding, ceil_mode)
        margin = 0 if exclusive else padding
        counts.append(np.minimum(starts + taps, length + margin) - np.maximum(starts, -margin))
    area = np.outer(*counts).astype(x.dtype)
    combine, identity = (np.maximum, -np.inf) if pooling_type == "max" else (np.add, 0)
    out = np.full(x.shape[:2] + area.shape, identity, x.dtype)
    for _, at, pixels in _taps(ksize, area.shape, x.shape[2:], strides, paddings):
        out[at] = combine(out[at], x[pixels])
    return out if pooling_type == "max" else out / area
