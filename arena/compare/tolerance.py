"""Which elements break |actual - expected| <= atol + rtol * |expected|, decided exactly.

Each stage settles what it can and hands the rest on: float32, float64, fractions.
"""

import sys
from functools import lru_cache
from math import frexp, inf

import numpy as np

from .blocks import SMALL
from .measure import BITS, DOUBLE, SINGLE, Errors, beyond_double, peak, working_dtype

# Error and allowance carry at most six roundings between them. Further apart than this many
# representable numbers, their order is certain.
_DOUBT = 8


class Tolerance:
    __slots__ = ("_surely", "atol", "equal_nan", "rtol")

    def __init__(self, atol: float, rtol: float, equal_nan: bool) -> None:
        self.atol, self.rtol, self.equal_nan = atol, min(rtol, sys.float_info.max), equal_nan
        self._surely = min(atol, sys.float_info.max) * (1 - 2.0**-20)

    def allowed(self, expected: float) -> float:
        return self.atol + self.rtol * abs(expected)

    def working_dtype(self, actual: np.dtype, expected: np.dtype) -> np.dtype:
        fits = (self.rtol == 0 or 1e-30 < self.rtol < 1e30) and self.atol < 1e30
        return working_dtype(actual, expected) if fits else DOUBLE

    def wrong_among(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        """The mask of wrong elements of two short vectors, or None if there are none."""
        return self.wrong(actual, expected, Errors(actual, expected, DOUBLE))

    def wrong(self, actual: np.ndarray, expected: np.ndarray, errors: Errors) -> np.ndarray | None:
        """The mask of wrong elements, or None if there are none."""
        if errors.largest <= self._surely:
            return None
        buffers, finite = errors.buffers, errors.largest < inf
        allowed = np.abs(errors.expected, buffers.spare)
        allowed *= self.rtol
        allowed += self.atol
        # Non-negative floats are ordered as their bits are.
        excess = allowed.view(BITS[allowed.itemsize])
        np.subtract(errors.absolute.view(excess.dtype), excess, excess)
        if finite and excess.item(0) < -_DOUBT and peak(excess) < -_DOUBT:
            return None
        wrong = np.greater(excess, _DOUBT, buffers.wrong)
        if finite and wrong.item(wrong.argmin()):
            return wrong
        suspect = np.greater_equal(excess, -_DOUBT, buffers.flags)
        if self.atol < 1e-30:
            suspect &= errors.absolute != 0
        if not finite:
            ordinary = errors.finite()
            unmatched = ~(ordinary | errors.same(self.equal_nan))
            for mask in (wrong, suspect):
                mask &= ordinary
                mask |= unmatched
        count = np.count_nonzero(wrong)
        if count == wrong.size or count == np.count_nonzero(suspect):
            return wrong if count else None
        suspect ^= wrong
        settle = self.wrong_among if allowed.dtype == SINGLE else self._settle
        doubtful = np.flatnonzero(suspect)
        for start in range(0, doubtful.size, SMALL):
            at = np.unravel_index(doubtful[start : start + SMALL], wrong.shape)
            if (verdict := settle(actual[at], expected[at])) is not None:
                wrong[at] = verdict
        return wrong if wrong.any() else None

    def _settle(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        """The verdict on finite values whose error is all but equal to the allowance."""
        if self.atol == inf:
            return None
        errors = Errors(actual, expected, DOUBLE)
        a, e = errors.actual, errors.expected
        allowed = self.atol + self.rtol * np.abs(e)
        wrong = errors.absolute > allowed
        # Ties come in masses (atol=1 on integers), so float64 settles those where it did not round.
        if beyond_double(actual, expected):
            integers = actual.dtype.kind in "iu" and expected.dtype.kind in "iu"
            exact = (errors.absolute < 2.0**53) & (integers and not self.rtol)
        else:
            signed = a - e
            exact = (a - signed == e) & (signed + e == a)
        if self.rtol:
            scales_exactly = self.atol == 0 and frexp(self.rtol)[0] == 0.5
            exact &= (e == 0) | (scales_exactly & (allowed > sys.float_info.min))
        rest = np.flatnonzero(~exact)
        pairs = zip(actual[rest].tolist(), expected[rest].tolist(), strict=True)
        wrong[rest] = [exceeds(*pair, self.atol, self.rtol) for pair in pairs]
        return wrong


@lru_cache(maxsize=1024)
def exceeds(actual: float, expected: float, atol: float, rtol: float) -> bool:
    """The rule itself, in rational arithmetic."""
    from fractions import Fraction

    # The float 0.3 is a little less than the 0.3 that was written, and 13 is within that of 10.
    ratio = max(Fraction(rtol), Fraction(repr(rtol)))
    target = Fraction(expected)
    return abs(Fraction(actual) - target) > Fraction(atol) + ratio * abs(target)
