"""What a baseline can say beyond NumPy."""

from typing import Any

import numpy as np


def between(low: Any, high: Any) -> Any:
    """Any value from `low` to `high` is right. On plain arrays this is their midpoint."""
    for operand in (low, high):
        if hasattr(operand, "__arena_elementwise__"):
            return operand.__arena_elementwise__(between, (low, high))
    return np.where(low == high, low, low / 2 + high / 2)[()]
