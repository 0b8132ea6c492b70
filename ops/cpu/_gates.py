"""The gates of activations and of gated linear units."""

import math

import numpy as np

from ._erf import erfc

GELU_CUBIC = 0.044715
GELU_SLOPE = 2 * math.sqrt(2 / math.pi)


def logistic(x: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def gelu_gate(x: np.ndarray, approximate: bool) -> np.ndarray:
    if approximate:
        return logistic(GELU_SLOPE * x * (1 + GELU_CUBIC * x * x))
    return 0.5 * erfc(x * -math.sqrt(0.5))
