"""The gradient of broadcasting."""

import numpy as np


def summed_to(gradient: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Adds up what each element of an operand of this shape was copied to."""
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    copied = tuple(axis for axis, length in enumerate(padded) if length == 1)
    return np.sum(gradient, copied).reshape(shape)
