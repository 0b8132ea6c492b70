"""What a kernel's usual rearrangements of a formula add to its budget.

Kernels fold `(x - mean) * scale + bias` into one multiply-add, and apply a mask by adding it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tracing import Term
from .notes import Note, any_of, plus, wide
from .smooth import MASK
from .units import Units

_FOLDING = 3  # roundings of a scaled offset: in `x * scale`, `mean * scale` and `bias - ...`


def offset_of(terms: Sequence[Term]) -> Any:
    """For a sum of two: the size of the term that many elements may share, if there is one."""
    first, second = (np.shape(term[0]) for term in terms)
    for value, own, other in ((terms[1][0], second, first), (terms[0][0], first, second)):
        if 1 in own or len(own) < len(other):
            return abs(wide(value))
    return None


def scaled(
    function: Any, units: Units, terms: Sequence[Term], operands: Sequence[Any], radius: Any
) -> tuple[Any, Any]:
    """The radius and the offset of a product or a quotient, which may be multiplied out."""
    offset = None
    if function is np.multiply and any(term[1] and term[1].is_difference for term in terms):
        # A lerp may start from its other end, which scales the difference by more.
        radius = radius + 2 * units.rounding * np.nan_to_num(
            abs(operands[0] * operands[1]), posinf=0
        )
    for i in (0, 1) if function is np.multiply else (0,):
        if (note := terms[i][1]) is not None and note.offset is not None:
            offset = plus(offset, function(note.offset, abs(operands[1 - i])))
    if offset is None:
        return radius, None
    added = _FOLDING * units.rounding * offset
    if not units.fits(offset):
        # A NaN that is given reaches the result in either form.
        given_nan = np.isnan(operands[0]) | np.isnan(operands[1])
        added = np.where(offset <= units.step.largest, added, np.where(given_nan, 0.0, np.inf))
    return radius + added, offset


def offset_of_clipped(units: Units, result: Any, terms: Sequence[Term]) -> Any:
    """A clip keeps the offset where it keeps the value: `clip(x + 3, 0, 6) / 6` may be folded."""
    for value, note in terms:
        if note is not None and note.offset is not None:
            kept = abs(result - value) <= _FOLDING * units.rounding * note.offset
            return np.where(kept, note.offset, 0.0)
    return None


def with_infinite_products(note: Note, result: Any, terms: Sequence[Term]) -> Note:
    """For a sum. Regrouped, as a lerp or a loss often is, it may meet `inf - inf` or `0 * inf`."""
    for value, given in terms:
        if given is not None and given.is_product and any_of(infinite := np.isinf(value)):
            note.radius = np.where(infinite & ~np.isnan(result), np.inf, plus(note.radius, 0.0))
    return note


def is_mask(value: Any) -> bool:
    return np.ndim(value) == 0 and bool(wide(value) <= MASK)


def unmaskable(units: Units, scores: Term) -> Any:
    """Where adding a mask cannot hide a computed score, or None if that is nowhere."""
    value, note = scores
    if note is None or note.stored:
        return None
    spoilt = ~(wide(value) + plus(units.radius(scores), 0.0) < np.inf)
    return spoilt if any_of(spoilt) else None
