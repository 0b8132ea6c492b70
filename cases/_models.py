"""What the operators of neural networks share."""

from typing import Any

import numpy as np

import arena

from ._dtypes import FLOATS


class _Layer(arena.OpCase):
    dtypes = FLOATS


def below_peak(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return x - x.max(axis, keepdims=True, initial=-np.inf)


def softmax(x: np.ndarray, axis: int = -1) -> np.ndarray:
    weights = np.exp(below_peak(x, axis))
    return weights / weights.sum(axis, keepdims=True)


def standardised(x: np.ndarray, axis: Any, epsilon: float) -> np.ndarray:
    centred = x - x.mean(axis, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(axis, keepdims=True) + epsilon)


def over_rms(x: np.ndarray, epsilon: float) -> np.ndarray:
    return x / np.sqrt(np.square(x).mean(-1, keepdims=True) + epsilon)
