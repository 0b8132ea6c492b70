"""What one rounding costs, and what a sum of many costs."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..dtypes import FORMATS, FloatFormat, format_of
from ..tracing import Term
from .blocks import blocks_of, in_blocks, sum_of_squares
from .notes import MANY, FirstStep, Note, any_of, plus, wide

DIVISION = 4  # roundings for a division or a square root
LIBRARY = 8  # and for any other function

_LEAST = 5e-324
_LEAST_SQUARE = FORMATS["float64"].smallest_normal


@dataclass(frozen=True, slots=True)
class Units:
    """Radii per unit of size, for a kernel that computes in `step` and sums in `accumulator`."""

    step: FloatFormat
    accumulator: FloatFormat
    fast_math: bool
    rounding: float
    adding: float
    tiny: float  # results below this may be flushed to zero
    low_bits: int  # of a float64, which `step` has no room for
    safe_square: float  # values whose squares sum to less are far from overflow
    is_narrow: bool  # each step rounds more than an accumulator does

    def fits(self, values: Any) -> bool:
        """A quick test that rules out NaN, infinity and overflow. It may refuse needlessly."""
        if type(values) is not np.ndarray:
            return values * values < self.safe_square
        return sum_of_squares(values) < self.safe_square

    def is_long(self, values: Any) -> Any:
        """Where the significand has more digits than `step` holds."""
        return values.view(np.int64) & self.low_bits != 0

    def holds(self, values: np.ndarray) -> bool:
        """A quick test that `step` holds all these float64 values. It may refuse needlessly."""
        is_short = not np.bitwise_or.reduce(values.view(np.int64), None) & self.low_bits
        return is_short and self.fits(values) and not _has_smaller(values, self.tiny)

    def of_storing(self, values: Any) -> Any:
        """The radius of keeping exact values in `step`: none for those that it holds."""
        size = abs(values)
        if type(size) is not np.ndarray and self.tiny <= size < self.step.largest:
            is_short = (math.frexp(size)[0] * 2.0**53 / (self.low_bits + 1)).is_integer()
            return size * (0.0 if is_short else self.rounding)
        radius = size * self.is_long(values)
        radius *= self.rounding
        if any_of(small := size < self.tiny):
            radius += size * small
        return radius

    def rounded(self, result: Any, spread: Any, roundings: float = 1) -> Any:
        """The radius of a result that its operands move by `spread`, and that is then rounded."""
        radius, share = abs(result), roundings * self.rounding
        if self._ignores_flushing(radius):
            radius *= share
            if spread is not None:
                radius += spread * (1 + share)
            return radius
        if spread is not None:
            radius += spread
        flushed = (
            np.minimum(radius, self.tiny) if type(radius) is np.ndarray else min(radius, self.tiny)
        )
        radius *= share
        radius += flushed
        if spread is not None:
            radius += spread
        return radius

    def of_first_step(self, values: np.ndarray, roundings: float, *, firm: bool) -> np.ndarray:
        """As `rounded` with no spread, for a large array. If `firm`, none for exact results."""
        radius = np.empty_like(values)
        for index in blocks_of(values):
            part = np.abs(values[index], out=radius[index])
            if not self._ignores_flushing(part):
                rounded = self.rounded(values[index], None, roundings)
                part[...] = self._where_inexact(values[index], rounded) if firm else rounded
            elif firm:
                # Negated and read as a float, the surplus digits are zero or a NaN that fmin skips.
                surplus = part.view(np.int64) & self.low_bits
                part *= roundings * self.rounding
                np.fmin(part, np.negative(surplus, out=surplus).view(np.float64), out=part)
            else:
                part *= roundings * self.rounding
        return radius

    def _ignores_flushing(self, sizes: Any) -> bool:
        """Whether `tiny` vanishes beside one rounding of each, even in float64. It may say no."""
        return sizes.size >= MANY and sizes.min() * self.rounding > self.tiny * 2.0**54

    def of_loading(self, array: np.ndarray, values: np.ndarray) -> Any:
        """The radius of an input that is narrowed to `step`, or whose subnormals count as zero."""
        stored, radius = format_of(array.dtype), None
        if stored.digits > self.step.digits or stored.largest > 2 * self.step.largest:
            radius = self.of_constant(values)
            radius = radius if radius is None else radius / 2
        if stored.smallest_subnormal >= self.tiny or not _has_smaller(array, self.tiny):
            return radius
        # Flushed values compare as equal, so any subnormal may take the place of any other.
        return plus(radius, ((abs(values) < self.tiny) & (values != 0)) * (2 * self.tiny))

    def of_constant(self, value: Any) -> Any:
        """A kernel may compute a constant in a step or two, unless it is a short number."""
        values = wide(value)
        radius = 2 * self.of_storing(values)
        if not self.fits(values):
            radius = np.where(abs(values) > self.step.largest, np.inf, radius)
            radius = np.where(np.isfinite(values), radius, 0.0)[()]
        return radius if any_of(radius) else None

    def radius(self, term: Term) -> Any:
        """The radius that arithmetic on this term starts from."""
        note = term[1]
        if note is None:
            return None
        if note.settled is None:
            if note.sums is None:
                return note.radius
            note.settled = in_blocks(self._of_sum, wide(term[0]), note, note.alike)
        return note.settled

    def firm_radius(self, term: Term) -> Any:
        """The radius that decides a comparison or a jump: none for what was computed exactly."""
        note = term[1]
        if note is not None and note.ieee_steps:
            values = wide(term[0])
            if values.size < MANY:
                inexact = (self.of_storing(values) != 0) | (note.radius == np.inf)
                return note.radius * inexact if any_of(inexact) else None
            if isinstance(note, FirstStep):
                radius = note.find_radius(firm=True)
            else:
                radius = in_blocks(self._where_inexact, values, note.radius)
            return radius if any_of(radius) else None
        if note is None or note.sums is None:
            return note and note.radius
        if not note.whole:
            return self.radius(term)
        # No partial sum exceeds the positive terms' total, or the negative ones'.
        exact_up_to = 2.0 ** min(self.accumulator.digits, self.step.digits)
        large = ~((note.sums[1] + abs(wide(term[0]))) / 2 <= exact_up_to)
        return np.where(large, self.radius(term), 0.0) if any_of(large) else None

    def final_radius(self, term: Term) -> Any:
        """The radius of a result. Steps that were exact need not be so in a kernel's own order."""
        note = term[1]
        return note.radius if note is not None and note.ieee_steps > 1 else self.firm_radius(term)

    def is_exact(self, term: Term) -> bool:
        value, note = term
        if note is None:
            return True
        if not note.ieee_steps or (value.size > 1 and any_of(self.is_long(wide(value.flat[:64])))):
            return False
        return self.firm_radius(term) is None

    def _where_inexact(self, values: np.ndarray, radius: Any) -> Any:
        inexact, size = self.is_long(values), abs(values)
        if not (size.min() >= self.tiny and self.fits(radius)):
            inexact |= (size < self.tiny) & (size > 0) | (radius == np.inf)
        return radius * inexact

    def _of_sum(self, total: Any, note: Note, share_alike: Any) -> Any:
        """The note's radius, with the roundings of its sum."""
        count, sizes, squares = note.sums
        size = abs(total)
        # The one rounding of two terms is in the note's own radius already.
        steps = (count - 1) * (count > 2)
        if isinstance(count, float) and count <= 9:  # the rule below comes to the worst case
            radius = self.adding * steps * sizes
        else:
            length = (squares + count * _LEAST_SQUARE) ** 0.5
            # Roundings of like-signed terms need not cancel: equal terms round alike, and terms
            # far below the total vanish. Integers do neither.
            if note.whole:
                alike = np.fmin((size / length) ** 2, count)
            else:
                alike = count * (size / (sizes + _LEAST)) ** 2
            if share_alike is not None:
                alike = alike * share_alike
            growth = np.minimum(steps, 3 * count**0.5 + alike / 2)
            radius = self.adding * growth * np.minimum(sizes, size + 3 * length)
        radius += np.minimum(sizes, steps * self.tiny)
        if self.rounding > self.adding:
            radius += self.rounding * size
        if not (self.fits(sizes) and self.fits(total)):
            largest = self.accumulator.largest
            overflows = (sizes / 2 + size / 2 + radius > largest) | (size > self.step.largest)
            radius = np.where(overflows | np.isnan(radius), np.inf, radius)
            radius = np.where(np.isfinite(total), radius, 0.0)
        return plus(note.radius, radius)


def _has_smaller(array: np.ndarray, limit: float) -> bool:
    """Whether an element that is not zero has a size below `limit`, going by the bits."""
    if not array.size:
        return False
    unsigned, signed, sign, pattern = _patterns(array.dtype, limit)
    bits = array.view(unsigned)
    # As integers, the least patterns are those of the least sizes of either sign.
    if min(int(bits.min()), int(array.view(signed).min()) + sign) >= pattern:
        return False
    return any_of((bits << 1) - 1 < 2 * pattern - 1)  # the sign drops out, and zero wraps round


@cache
def _patterns(dtype: np.dtype, limit: float) -> tuple[np.dtype, np.dtype, int, int]:
    """The integer dtypes of this size, the sign bit, and the bits of `limit`."""
    unsigned, signed = (np.dtype(f"{kind}{dtype.itemsize}") for kind in "ui")
    return unsigned, signed, 2 ** (8 * dtype.itemsize - 1), int(dtype.type(limit).view(unsigned))


@cache
def units_for(step: str, accumulator: str, fast_math: bool, baseline: str = "float64") -> Units:
    """`baseline` is the dtype in which the reference itself takes this step."""
    formats = [min(FORMATS[name], FORMATS[baseline], key=_digits) for name in (step, accumulator)]

    def radius(format: FloatFormat) -> float:
        # The reference errs as much as the kernel where it has no more digits. tf32 may truncate.
        doubled = format.name in (baseline, "tf32")
        return format.roundoff * (4 if doubled else 2)

    each = formats[0]
    # Hardware flushes float32 and its kin; the shorter formats keep their subnormals.
    tiny = each.smallest_normal if each.smallest_normal < 1e-30 else each.smallest_subnormal
    low_bits = 2 ** (53 - min(each.digits, 26)) - 1
    safe_square = (min(each.largest, formats[1].largest, 1e150) / 4) ** 2
    is_narrow = each.digits < min(24, formats[1].digits)
    rounding, adding = map(radius, formats)
    return Units(
        each, formats[1], fast_math, rounding, adding, tiny, low_bits, safe_square, is_narrow
    )


def _digits(format: FloatFormat) -> int:
    return format.digits
