"""Which elements break |actual - expected| <= atol + rtol * |expected|, decided exactly.

Each stage settles what it can and hands the rest on: float32, float64, fractions.
"""

import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import frexp, inf

import numpy as np

from .bits import BITS, DOUBLE, SINGLE, peak
from .blocks import SMALL
from .measure import Errors, beyond_double, working_dtype
from .scratch import ALLOCATE

# Error and allowance carry at most six roundings between them. Further apart than this many
# representable numbers, their order is certain.
_DOUBT = 8
MARGIN = 2.0**-20  # the same, as a share
_TINY = 1e-30  # below this, float32 may round a limit by more than that share


class Tolerance:
    __slots__ = ("_operands", "_surely", "atol", "equal_nan", "rtol")

    @np.errstate(over="ignore", under="ignore")
    def __init__(self, atol: float, rtol: float, equal_nan: bool) -> None:
        self.atol, self.rtol, self.equal_nan = atol, min(rtol, sys.float_info.max), equal_nan
        self._surely = min(atol, sys.float_info.max) * (1 - MARGIN)
        # Ufuncs take arrays sooner than numbers, which shows on small inputs.
        self._operands = {
            dtype.itemsize: (
                np.array(self.atol, dtype),
                np.array(self.rtol, dtype),
                (bits := BITS[dtype.itemsize]),
                (np.array(_DOUBT, bits), np.array(-_DOUBT, bits)),
            )
            for dtype in (SINGLE, DOUBLE)
        }

    def allowed(self, expected: float) -> float:
        return self.atol + self.rtol * abs(expected)

    def working_dtype(self, actual: np.dtype, expected: np.dtype) -> np.dtype:
        fits = (self.rtol == 0 or _TINY < self.rtol < 1e30) and self.atol < 1e30
        return working_dtype(actual, expected) if fits else DOUBLE

    def wrong_among(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        """The mask of wrong elements of two short vectors, or None if there are none."""
        return self.wrong(actual, expected, Errors(actual, expected))

    def wrong(self, actual: np.ndarray, expected: np.ndarray, errors: Errors) -> np.ndarray | None:
        """The mask of wrong elements, or None if there are none."""
        if errors.largest <= self._surely:
            return None
        buffers, finite = errors.buffers, errors.largest < inf
        if finite and buffers is not ALLOCATE and (bounds := self._far_apart(errors)):
            wrong, suspect = bounds
            return self._settled(actual, expected, wrong, suspect, self.wrong_among)
        allowed = errors.take_sizes()
        atol, rtol, bits, doubt = self._operands[allowed.itemsize]
        allowed *= rtol
        allowed += atol
        # Non-negative floats are ordered as their bits are.
        excess = allowed.view(bits)
        np.subtract(errors.absolute.view(bits), excess, excess)
        if finite and excess.item(0) < -_DOUBT and peak(excess) < -_DOUBT:
            return None
        wrong = np.greater(excess, doubt[0], buffers.wrong)
        if finite and wrong.item(wrong.argmin()):
            return wrong
        suspect = np.greater_equal(excess, doubt[1], buffers.flags)
        if self.atol < _TINY:
            suspect &= errors.absolute != 0
        if not finite:
            ordinary = errors.finite()
            unmatched = ~(ordinary | errors.same(self.equal_nan))
            for mask in (wrong, suspect):
                mask &= ordinary
                mask |= unmatched
        settle = self.wrong_among if allowed.itemsize == 4 else self._settle
        return self._settled(actual, expected, wrong, suspect, settle)

    def _far_apart(self, errors: Errors) -> tuple[np.ndarray, np.ndarray] | None:
        """The masks of wrong and of suspect elements, if two numbers separate nearly all.

        Those are the least and the most that any element of the block is allowed.
        """
        if errors.largest < 256 * self.allowed(errors.expected.item(0)):
            return None
        errors.sizes = errors.take_sizes()
        most = self.allowed(peak(errors.sizes)) * (1 + MARGIN)
        wrong = np.greater(errors.absolute, most, errors.buffers.wrong)
        if wrong.item(wrong.argmin()):
            return wrong, wrong
        least = self._surely if self.atol > _TINY else 0
        suspect = np.greater(errors.absolute, least, errors.buffers.flags)
        doubtful = np.count_nonzero(suspect) - np.count_nonzero(wrong)
        return (wrong, suspect) if doubtful <= wrong.size // 1024 else None

    @staticmethod
    def _settled(
        actual: np.ndarray,
        expected: np.ndarray,
        wrong: np.ndarray,
        suspect: np.ndarray,
        settle: Callable[[np.ndarray, np.ndarray], np.ndarray | None],
    ) -> np.ndarray | None:
        """`wrong`, with the verdicts of `settle` on the other suspects."""
        if suspect is wrong:
            return wrong
        count, suspects = int(np.count_nonzero(wrong)), int(np.count_nonzero(suspect))
        if count == suspects:
            return wrong if count else None
        suspect ^= wrong
        for doubtful in _batches(suspect.reshape(-1), suspects - count):
            at = np.unravel_index(doubtful, wrong.shape)
            if (verdict := settle(actual[at], expected[at])) is not None:
                wrong[at] = verdict
        return wrong if wrong.any() else None

    def _settle(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        """The verdict on finite values whose error is all but equal to the allowance."""
        if self.atol == inf:
            return None
        errors = Errors(actual, expected)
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


tolerance_for = lru_cache(maxsize=64)(Tolerance)


def _batches(marks: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """The `count` marked positions, a few at a time, so that they take little memory."""
    span = marks.size if count <= SMALL else SMALL
    for start in range(0, marks.size, span):
        if (positions := np.flatnonzero(marks[start : start + span])).size:
            yield positions + start


@lru_cache(maxsize=1024)
def exceeds(actual: float, expected: float, atol: float, rtol: float) -> bool:
    """The rule itself, in rational arithmetic."""
    from fractions import Fraction

    # The float 0.3 is a little less than the 0.3 that was written, and 13 is within that of 10.
    ratio = max(Fraction(rtol), Fraction(repr(rtol)))
    target = Fraction(expected)
    return abs(Fraction(actual) - target) > Fraction(atol) + ratio * abs(target)
