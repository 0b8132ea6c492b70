"""Shapes and orders for operators that work along an axis."""

import numpy as np


def along(axis: int, length: str = "n") -> str:
    """A shape of any rank that has `axis`, with this length there."""
    if axis < 0:
        return " ".join(["*outer", length, *(f"inner{i}" for i in range(-axis - 1))])
    return " ".join([*(f"outer{i}" for i in range(axis)), length, "*inner"])


def with_axes(axes: tuple[int, ...]) -> str:
    """A shape of any rank that has all of `axes`, which count from the same end."""
    return along(max(axes) if min(axes) >= 0 else min(axes))


def sorted_order(x: np.ndarray, axis: int, descending: bool) -> np.ndarray:
    """Equal values keep their order in both directions, and NaN is the largest value."""
    if not descending:
        return np.argsort(x, axis, kind="stable")
    backwards = np.argsort(np.flip(x, axis), axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(backwards, axis)
