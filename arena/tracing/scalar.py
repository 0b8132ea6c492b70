"""Scalar functions as array functions."""

from collections.abc import Callable
from typing import Any

import numpy as np


class elementwise:
    """A scalar function, such as `math.erf`, as an array function.

    A budget counts it as one library function, whatever it does inside.
    """

    def __init__(self, function: Callable[..., float]) -> None:
        self.function = function
        self.__name__ = getattr(function, "__name__", "function")

    def __call__(self, *operands: Any) -> Any:
        for operand in operands:
            if hasattr(operand, "__arena_elementwise__"):
                return operand.__arena_elementwise__(self, operands)
        arrays = np.broadcast_arrays(*operands)
        dtype = np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64
        columns = [array.ravel().tolist() for array in arrays]
        try:
            results = np.fromiter(map(self.function, *columns), dtype)
        except (ValueError, ArithmeticError):
            results = np.fromiter(map(self._or_nan, *columns), dtype)
        return results.reshape(arrays[0].shape)[()]

    def _or_nan(self, *numbers: float) -> float:
        # `math` raises outside a function's domain or range, where array functions carry on.
        try:
            return self.function(*numbers)
        except (ValueError, ArithmeticError):
            return np.nan
