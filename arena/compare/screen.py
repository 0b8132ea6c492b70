"""A cheap first look at bit patterns, for dtypes whose arithmetic is slow in NumPy."""

from functools import lru_cache

import numpy as np

from ..dtypes import format_of, is_float
from .bits import BITS, UNSIGNED, dense, peak
from .scratch import Scratch
from .tolerance import Tolerance


class Screen:
    """Clears elements that lie so few representable numbers apart that they must pass."""

    def __init__(self, dtype: np.dtype, tolerance: Tolerance) -> None:
        self.signed, self.unsigned = BITS[dtype.itemsize], UNSIGNED[dtype.itemsize]
        self.sign = 1 << (8 * dtype.itemsize - 1)
        self.steps = self.largest = 0
        self.is_float = is_float(dtype)
        if self.is_float:
            form = format_of(dtype)
            # k steps are at most k / 2^(digits-1) of a normal number, across a power of two too.
            relative = min(tolerance.rtol, 1) * 2 ** (form.digits - 1)
            self.steps = int(min(relative, tolerance.atol / form.smallest_subnormal))
            # Above this lie infinity and NaN, and numbers whose bits are close to those of a zero.
            largest = np.array(form.largest, dtype).view(self.signed).item()
            self.largest = min(largest, self.sign - 1 - self.steps)

    def suspects(
        self, actual: np.ndarray, expected: np.ndarray, scratch: Scratch
    ) -> np.ndarray | None:
        """The mask of elements that may be wrong, or None if none can be."""
        buffers = scratch.buffers(actual.shape, self.unsigned)
        a, e = actual.view(self.unsigned), expected.view(self.unsigned)
        if not self.is_float:
            differ = np.not_equal(a, e, buffers.flags)
            return differ if peak(differ) else None
        a, e = dense(a, buffers.actual), dense(e, buffers.expected)
        apart = np.subtract(a, e, buffers.error)
        apart += self.steps  # what was below -steps wraps round to a large number
        if peak(apart) <= 2 * self.steps and self._ordinary(a) and self._ordinary(e):
            return None
        suspects = np.greater(apart, 2 * self.steps, buffers.flags)
        for bits in (a, e):
            if not self._ordinary(bits):
                size = np.bitwise_and(bits, self.sign - 1, buffers.spare)
                suspects |= np.greater(size, self.largest, buffers.wrong)
        return suspects

    def _ordinary(self, bits: np.ndarray) -> bool:
        positive, negative = peak(bits.view(self.signed)), peak(bits) - self.sign
        return max(positive, negative) <= self.largest


@lru_cache(maxsize=64)
def screen_for(actual: np.dtype, expected: np.dtype, tolerance: Tolerance) -> Screen | None:
    slow = actual.itemsize <= 2 or not is_float(actual)
    return Screen(actual, tolerance) if slow and actual == expected and actual.isnative else None
