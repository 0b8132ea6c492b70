"""What a kernel's usual rearrangements of a formula add to its budget.

Kernels fold `(x - mean) * scale + bias` into one multiply-add, and apply a mask by adding it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tracing import Term
from .blocks import in_blocks
from .notes import any_of, plus, wide
from .smooth import MASK
from .units import Units

_FOLDING = 3  # roundings of a scaled offset: in `x * scale`, `mean * scale` and `bias - ...`
_LEVELS = 3  # twice as many are allowed; those of a longer scan do not all err one way


def offset_of(terms: Sequence[Term]) -> Any:
    """For a sum of two: the size of the term that many elements may share, if there is one."""
    first, second = (np.shape(term[0]) for term in terms)
    for value, own, other in ((terms[1][0], second, first), (terms[0][0], first, second)):
        if 1 in own or len(own) < len(other):
            return abs(wide(value))
    return None


def offset_of_scaled(function: Any, terms: Sequence[Term], operands: Sequence[Any]) -> Any:
    """The offset of a product or a quotient, which may be multiplied out."""
    offsets = [note and note.offset for _, note in terms]
    if function is np.divide:
        return None if offsets[0] is None else offsets[0] / abs(operands[1])
    if terms[0] is terms[1]:
        return None if offsets[0] is None else abs(operands[0]) * (2 * offsets[0])
    a, b = (x if x is None else abs(y) * x for x, y in zip(offsets, operands[::-1], strict=True))
    return plus(a, b)


def _roundings(count: int, units: Units, values: Any, fits: bool) -> Any:
    """The radius of so many more roundings of `values`. There is none where they are not finite."""
    size = abs(values) if fits else np.nan_to_num(abs(values), posinf=0)
    size *= count * units.rounding
    return size


def of_lerp(units: Units, result: Any, fits: bool) -> Any:
    """A lerp may start from its other end, which scales the difference by more."""
    return _roundings(2, units, result, fits)


def of_scan(units: Units, result: Any, terms: Sequence[Term]) -> Any:
    """For `gate * state + x`. A parallel scan rounds `x` again at each of its levels."""
    for (_, note), (x, _) in (terms, terms[::-1]):
        if note is not None and note.is_rescaled and np.shape(x) == np.shape(result):
            x = wide(x)
            return _roundings(_LEVELS, units, x, units.fits(x))
    return None


def of_folding(units: Units, offset: Any, operands: Sequence[Any]) -> Any:
    added = _FOLDING * units.rounding * offset
    if units.fits(offset):
        return added
    # A NaN that is given reaches the result in either form.
    given_nan = np.isnan(operands[0]) | np.isnan(operands[-1])
    return np.where(offset <= units.step.largest, added, np.where(given_nan, 0.0, np.inf))


def offset_of_clipped(units: Units, result: Any, terms: Sequence[Term]) -> Any:
    """A clip keeps the offset where it keeps the value: `clip(x + 3, 0, 6) / 6` may be folded."""

    def kept(result: Any, value: Any, offset: Any) -> Any:
        keeps = abs(result - value) <= _FOLDING * units.rounding * offset
        return offset * keeps if units.fits(offset) else np.where(keeps, offset, 0.0)

    for value, note in terms:
        if note is not None and note.offset is not None:
            return in_blocks(kept, result, value, note.offset)
    return None


def with_infinite_products(radius: Any, result: Any, terms: Sequence[Term]) -> Any:
    """For a sum. Regrouped, as a lerp or a loss often is, it may meet `inf - inf` or `0 * inf`."""
    for value, given in terms:
        if given is not None and given.is_product and any_of(infinite := np.isinf(value)):
            radius = np.where(infinite & ~np.isnan(result), np.inf, radius)
    return radius


def with_infinite_normaliser(radius: Any, result: Any, normaliser: Term) -> Any:
    """For `exp(x) / total` or `x - log(total)`. With the maximum taken out, all of a row is NaN."""
    value, note = normaliser
    if note is None or np.size(value) == np.size(result):
        return radius
    return np.where((value == np.inf) & ~np.isnan(result), np.inf, radius)


def is_mask(value: Any) -> bool:
    return np.ndim(value) == 0 and bool(wide(value) <= MASK)


def unmaskable(units: Units, scores: Term) -> Any:
    """Where adding a mask cannot hide a computed score, or None if that is nowhere."""
    value, note = scores
    if note is None or note.stored:
        return None
    spoilt = ~(wide(value) + plus(units.radius(scores), 0.0) < np.inf)
    return spoilt if any_of(spoilt) else None
