"""The note for the result of an elementwise function or a cast, by the kind of step that it is."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..dtypes import format_of
from ..tracing import Term
from . import regrouping, smooth, steps, sums
from .blocks import in_blocks, is_large, noted_in_blocks
from .notes import FirstStep, Note, any_of, ieee_steps_of, noting, plus, sums_of, wide
from .units import DIVISION, LIBRARY, Units

KEEPING_SIZE = frozenset([np.negative, np.positive, np.absolute, np.fabs, np.conjugate])
_ROUNDING_ONCE = steps.ARITHMETIC | {np.square}
_IEEE = _ROUNDING_ONCE | {np.divide, np.ldexp}
_MANTISSA = 2**52 - 1


def as_float(units: Units, term: Term) -> Term:
    """A kernel converts integer operands, which rounds the large ones."""
    value = term[0]
    if type(value) is int or type(value) is bool:
        if abs(value) <= 2**units.step.digits:
            return term
    elif type(value) is float or value.dtype.kind not in "iu" or value.itemsize == 1:
        return term
    radius = units.of_constant(value)
    return term if radius is None else (value, Note(plus(units.radius(term), radius)))


def of_computed(
    function: Any, units: Units, own: Units, result: Any, terms: Sequence[Term]
) -> Note | None:
    """For a step that rounds. `own` differs from `units` if the baseline takes it narrowly."""
    has_ends = continues_sum = False
    for _, note in terms:
        if note is not None:
            has_ends = has_ends or note.ends is not None
            # `a - b - c` is no sum in any order: its author chose what cancels first.
            is_pair = note.addend is not None and function is np.add
            continues_sum = continues_sum or note.sums is not None or is_pair
    forms_sums = (function is np.add or function is np.subtract) and own is units
    forms_sums = forms_sums and not units.is_narrow
    if forms_sums and continues_sum:
        return sums.of_addition(units, result, *terms)
    if function is np.floor_divide:
        return steps.of_floor_division(own, result, terms, [*map(units.firm_radius, terms)])
    operands = [wide(term[0]) for term in terms]
    radii, fits = [units.radius(term) for term in terms], own.fits(result)
    if has_ends and function in steps.ARITHMETIC:
        radius = in_blocks(smooth.radius_of, result, function, own, operands, radii, fits)
        radii = [units.firm_radius(term) for term in terms]
        return noted_in_blocks(steps.of_arithmetic, result, function, own, terms, radii, radius)

    note = _of_smooth(function, own, result, terms, operands, radii, fits)
    note.is_difference = function is np.subtract
    note.is_product = function is np.multiply and all(operand.ndim for operand in operands)
    note.is_rescaled = function is np.multiply and any(n and not n.stored for _, n in terms)
    if forms_sums and (of_scan := regrouping.of_scan(own, result, terms)) is not None:
        note.radius = note.radius + of_scan
    if function is np.sqrt:
        note.radius = _unless_negative(units, terms[0], note.radius)
    if function is np.add or function is np.subtract:
        note.offset = regrouping.offset_of(terms)
        if not fits:
            note.radius = regrouping.with_infinite_products(note.radius, result, terms)
    if not fits and (function is np.divide or function is np.subtract):
        note.radius = regrouping.with_infinite_normaliser(note.radius, result, terms[1])
    if own is units and own.step.digits >= 24 and not fits:
        note.overflowed = smooth.radius_of_overflow(
            result, function, own, operands, radii, note.radius
        )
    if function in _IEEE and own is units and all(map(units.is_exact, terms)):
        if _rounds_correctly(function, units, operands):
            note.ieee_steps = 1 + ieee_steps_of(terms)
    elif function.__name__ == "erf":
        # Inside a formula such as GELU's, kernels use an erf that is accurate only against 1.
        note.settled = note.radius + LIBRARY * own.rounding
    if forms_sums and function is np.add:
        note.addend = terms[1][0]
    return note


def _of_smooth(
    function: Any, units: Units, result: Any, terms: Any, operands: Any, radii: Any, fits: bool
) -> Note:
    if fits and is_large(result) and all(note is None for _, note in terms):
        if function in _ROUNDING_ONCE:
            return FirstStep(partial(units.of_first_step, result, 1))
        if function is np.divide and units.fits(operands[1]):
            return FirstStep(partial(units.of_first_step, result, DIVISION))
    offset, is_lerp = None, False
    if function is np.multiply or function is np.divide:
        offset = regrouping.offset_of_scaled(function, terms, operands)
    if function is np.multiply:
        is_lerp = any(note and note.is_difference for _, note in terms)
        if terms[0] is terms[1]:
            function, operands, radii = np.square, operands[:1], radii[:1]

    def rule(result: Any, operands: Any, radii: Any, offset: Any) -> Any:
        radius = smooth.radius_of(result, function, units, operands, radii, fits)
        if is_lerp:
            radius += regrouping.of_lerp(units, result, fits)
        if offset is not None:
            radius += regrouping.of_folding(units, offset, operands)
        return radius

    note = Note(in_blocks(rule, result, operands, radii, offset))
    note.offset = offset
    return note


def _unless_negative(units: Units, term: Term, radius: Any) -> Any:
    """Terms that cancel may leave a root's operand below zero. Squares that add up never do."""
    value, note = term
    if note is None or not any_of(near_zero := value < units.radius(term)):
        return radius
    cancels = note.is_difference or sums_of(term)[1] > 2 * abs(value)
    return np.where(near_zero & cancels, np.inf, radius)[()]


def _rounds_correctly(function: Any, units: Units, operands: Sequence[Any]) -> bool:
    """Whether both the kernel and the reference give the exact result if the format holds it."""
    if units.step.digits > 26 and any(any_of(units.is_long(operand)) for operand in operands):
        return False
    if function is np.divide:  # approximate on GPUs, except by powers of two
        divisor = operands[1]
        first = divisor.flat[0] if divisor.size else np.float64(1)
        return not any(any_of(part.view(np.int64) & _MANTISSA) for part in (first, divisor))
    return True


def of_picked(units: Units, terms: Sequence[Term], rule: Callable[[list[Any]], Any]) -> Note | None:
    """For a result that is one of the operands' elements. `rule` takes their radii."""
    if all(term[1] is None for term in terms):
        return None
    radii = [term[1].radius if ieee_steps_of([term]) else units.firm_radius(term) for term in terms]
    note = rule(radii) if any(radius is not None for radius in radii) else None
    if note is not None and (taken := ieee_steps_of(terms)) and all(map(units.is_exact, terms)):
        note.ieee_steps = taken
    return note


def of_same_size(function: Any, units: Units, term: Term) -> Note | None:
    note = term[1]
    if note is None:
        return None
    if note.ends is None and note.sums is None:
        same = Note(note.radius)
        same.ieee_steps = note.ieee_steps
        return same
    if function is np.absolute or function is np.fabs:
        return noting(units.firm_radius(term))
    if function is np.negative and note.ends is not None:
        return Note(note.radius, (-note.ends[1], -note.ends[0]))
    return note


def of_between(units: Units, result: Any, terms: Sequence[Term], honoured: bool) -> Note | None:
    low, high = (wide(term[0]) for term in terms)
    radius = np.maximum(*[plus(units.radius(term), 0.0) for term in terms])
    if honoured:
        radius = radius + np.where(low == high, 0.0, abs(result - low))
        given_nan = np.isnan(low) & np.isnan(high)
        radius = np.where(np.isnan(radius), np.where(given_nan, 0.0, np.inf), radius)
    return Note(radius) if any_of(radius) else None


def of_rounded(units: Units, result: Any, term: Term, dtype: np.dtype) -> Note | None:
    """For a rounding to a float dtype that the baseline states."""
    note, digits = term[1], format_of(dtype).digits
    keeps_digits = digits >= units.step.digits
    if note is not None and (digits == 53 or (keeps_digits and note.stored)):
        return note
    found = noted_in_blocks(steps.of_rounding, result, term, units.final_radius(term), dtype)
    if keeps_digits and found is not None and note.ends is None:
        found.ends = None  # they are no further apart than any step's
    if dtype.itemsize == 1 and any_of(over := np.isfinite(term[0]) & ~np.isfinite(result)):
        return Note(np.where(over, np.inf, found.radius if found else 0.0))  # float8 may saturate
    return found
