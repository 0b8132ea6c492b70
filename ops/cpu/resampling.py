"""Kernels that change the resolution of NCHW images."""

from itertools import product

import numpy as np

import arena

from ._widening import in_float32


def _nearest(length: int, count: int, align_corners: bool) -> np.ndarray:
    i = np.arange(count)
    if align_corners:
        return (2 * i * (length - 1) + count - 1) // max(2 * (count - 1), 1)
    return i * length // count


@arena.kernel("nearest_interp")
def nearest_interp(x: np.ndarray, *, out_size: tuple[int, int], align_corners: bool) -> np.ndarray:
    rows, columns = (_nearest(x.shape[2 + i], out_size[i], align_corners) for i in (0, 1))
    return x[:, :, rows[:, None], columns]


def _neighbours(length: int, count: int, align_corners: bool) -> list[tuple[np.ndarray, ...]]:
    """The pixels on either side of each position, with their weights."""
    i = np.arange(count)
    if align_corners:
        numerators, denominator = i * (length - 1), max(count - 1, 1)
    else:
        numerators, denominator = ((2 * i + 1) * length - count).clip(0), 2 * count
    before, rest = np.divmod(numerators, denominator)
    after = (before + 1).clip(max=length - 1)
    return [(before, (denominator - rest) / denominator), (after, rest / denominator)]


@arena.kernel("bilinear_interp")
@in_float32
def bilinear_interp(x: np.ndarray, *, out_size: tuple[int, int], align_corners: bool) -> np.ndarray:
    sides = [_neighbours(x.shape[2 + i], out_size[i], align_corners) for i in (0, 1)]
    out = np.zeros((*x.shape[:2], *out_size), x.dtype)
    for (rows, down), (columns, across) in product(*sides):
        out += x[:, :, rows[:, None], columns] * np.outer(down, across).astype(x.dtype)
    return out


@arena.kernel("pixel_shuffle")
def pixel_shuffle(x: np.ndarray, *, factor: int) -> np.ndarray:
    n, c, h, w = x.shape
    out = np.empty((n, c // factor**2, h * factor, w * factor), x.dtype)
    for channel, (i, j) in enumerate(np.ndindex(factor, factor)):
        out[:, :, i::factor, j::factor] = x[:, channel :: factor**2]
    return out


@arena.kernel("pixel_unshuffle")
def pixel_unshuffle(x: np.ndarray, *, factor: int) -> np.ndarray:
    n, c, h, w = x.shape
    out = np.empty((n, c * factor**2, h // factor, w // factor), x.dtype)
    for channel, (i, j) in enumerate(np.ndindex(factor, factor)):
        out[:, channel :: factor**2] = x[:, :, i::factor, j::factor]
    return out
