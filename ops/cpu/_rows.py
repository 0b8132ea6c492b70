"""Statistics of rows, which keep their axis."""

import numpy as np


def row_sums(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.add.reduce(x, axis, keepdims=True)


def row_peaks(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.maximum.reduce(x, axis, keepdims=True, initial=-np.inf)


def probabilities(x: np.ndarray, axis: int = -1) -> np.ndarray:
    powers = np.exp2((x - row_peaks(x, axis)) * 1.4426950408889634)
    return powers * (1 / row_sums(powers, axis))
