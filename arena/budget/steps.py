"""Functions that jump or that pick an operand: near a threshold, either side is right."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from ..dtypes import format_of, narrow
from ..tracing import Term
from ..tracing.composites import exponent_of
from .blocks import noted_in_blocks
from .notes import MANY, Note, any_of, interval, lost_among, plus, spanning, spread_to, wide
from .units import DIVISION, Units

PICKING = frozenset([np.maximum, np.minimum, np.fmax, np.fmin])
JUMPING = frozenset([np.floor, np.ceil, np.rint, np.trunc, np.sign, np.heaviside])
ARITHMETIC = frozenset([np.add, np.subtract, np.multiply])
_COMPARING = frozenset([np.less, np.less_equal, np.greater, np.greater_equal, np.signbit])
_CLASSIFYING = frozenset([np.isnan, np.isinf, np.isfinite])
_MONOTONE_ON_INTEGERS = (
    PICKING | JUMPING | ARITHMETIC | {np.negative, np.right_shift, np.left_shift}
)


def _limits(terms: Sequence[Term], radii: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [
        (value,) if radius is None else interval(wide(value), radius, note)
        for (value, note), radius in zip(terms, radii, strict=True)
    ]


def _hull(function: Callable[..., Any], limits: Sequence[tuple[Any, ...]]) -> tuple[Any, Any]:
    corners = [function(*corner) for corner in product(*limits)]
    return wide(reduce(np.minimum, corners)), wide(reduce(np.maximum, corners))


def of_monotone(result: Any, function: Any, terms: Sequence[Term], radii: Any) -> Note | None:
    """For a function that rounds nothing, and never falls as an operand rises."""
    if result.size >= MANY and not any(map(any_of, radii)):  # as most blocks are, after a jump
        return None
    limits = _limits(terms, radii)
    low, high = (function(*[ends[side] for ends in limits]) for side in (0, -1))
    note = spanning(wide(result), wide(low), wide(high), lost_among(radii))
    return note if function in JUMPING else _with_ends_of_jumps(note, terms)


def of_ordered(result: Any, evaluate: Any, largest: Any, term: Term, radii: Any) -> Note | None:
    """The same for a sort or an extremum. `largest` takes the maximum of what each result sees."""
    value, radius = wide(term[0]), spread_to(radii[0], term[0].shape)
    low, high = (evaluate(spread_to(end, value.shape)) for end in interval(value, radius, term[1]))
    lost = largest(radius) == np.inf if radius.size else None
    return _with_ends_of_jumps(spanning(wide(result), low, high, lost), [term])


def _with_ends_of_jumps(note: Note | None, terms: Sequence[Term]) -> Note | None:
    """Ends slow down every later step, and pay only where a jump made them lopsided."""
    if note is not None and not any(term[1] and term[1].ends for term in terms):
        note.ends = None
    return note


def of_arithmetic(
    result: Any, function: Any, units: Units, terms: Sequence[Term], radii: Any, radius: Any
) -> Note | None:
    """Keeps the ends that a jump left, so that `rint(x) + 3` is still one of two integers."""
    low, high = _hull(function, _limits(terms, radii))
    low, high = low - units.of_storing(low), high + units.of_storing(high)
    if not units.fits(result):
        finite = np.isfinite(result)
        low, high = np.where(finite, low, result), np.where(finite, high, result)
    return spanning(result, low, high, radius == np.inf)


def of_floor_division(units: Units, result: Any, terms: Sequence[Term], radii: Any) -> Note | None:
    (a, _), (b, _) = terms
    low, high = _hull(np.divide, _limits(terms, radii))
    # Every large float is an integer, but `a - a % b` is exact only for the small ones.
    rounds = (np.rint(a) != a) | (np.rint(b) != b) | (abs(a) > 2.0**units.step.digits)
    slack = DIVISION * units.rounding * abs(result) * rounds
    slack = slack + units.of_storing(result) + units.tiny / abs(b) * (np.rint(b) != b)
    lost = abs(b) <= (0 if radii[1] is None else radii[1])
    return spanning(result, np.floor(low - slack), np.floor(high + slack), lost | np.isnan(high))


def of_discrete(result: Any, function: Any, terms: Sequence[Term], radii: Any) -> Note | None:
    """For a function with integer or boolean results."""
    is_twice = len(terms) == 2 and terms[0] is terms[1]
    return noted_in_blocks(_of_discrete, result, function, terms, radii, is_twice)


def _of_discrete(result: Any, function: Any, terms: Any, radii: Any, is_twice: bool) -> Note | None:
    lost, limits = lost_among(radii), _limits(terms, radii)
    if function in _CLASSIFYING or is_twice:
        low = high = wide(result)
        if function not in _CLASSIFYING and result.dtype.kind != "b":
            lost = radii[0] > 0
    elif function in _COMPARING or function is exponent_of:
        low, high = _hull(function, limits)
    elif function in (np.equal, np.not_equal):
        a, b = limits
        doubt = (a[0] <= b[-1]) & (b[0] <= a[-1]) & ((a[0] < a[-1]) | (b[0] < b[-1]))
        low, high = wide(result & ~doubt), wide(result | doubt)
    else:
        return _of_integers(function, result, terms, radii, limits)
    return _as_discrete(result, low, high, lost)


def _of_integers(function: Any, result: Any, terms: Any, radii: Any, limits: Any) -> Note | None:
    lost = lost_among(radii)
    for i, ((value, _), radius) in enumerate(zip(terms, radii, strict=True)):
        if radius is None:
            continue
        low, high = limits[i]
        if function not in _MONOTONE_ON_INTEGERS:
            # The ends are all the candidates only if they are neighbours.
            if value.dtype.kind in "biu":
                between = high - low > 1
            else:
                between = (low < high) & (low <= 0) & (high >= 0)
            lost = between if lost is None else lost | between
        limits[i] = [np.where(radius > 0, end.astype(value.dtype), value) for end in (low, high)]
    return _as_discrete(result, *_hull(function, limits), lost)


def _as_discrete(result: Any, low: Any, high: Any, lost: Any) -> Note | None:
    if lost is not None and result.dtype.kind == "b":
        low, high, lost = np.where(lost, 0.0, low), np.where(lost, 1.0, high), None
    return spanning(wide(result), low, high, lost)


def are_apart(options: Sequence[Term], radii: Any) -> Any:
    return abs(wide(options[0][0]) - wide(options[1][0])) > plus(plus(*radii), 0.0)


def of_either(result: Any, doubt: Any, options: Sequence[Term], radii: Any, chosen: Any) -> Any:
    """For a choice among `options` that is in `doubt` somewhere. `chosen` notes the likeliest."""
    limits, centre = _limits(options, radii), wide(result)
    lowest = reduce(np.minimum, [wide(ends[0]) for ends in limits])
    highest = reduce(np.maximum, [wide(ends[-1]) for ends in limits])
    radius = chosen and chosen.radius
    low, high = interval(centre, radius, chosen)
    lost = np.isnan(lowest) & ~reduce(np.logical_and, [np.isnan(o[0]) for o in options])
    lost = lost | (np.isinf(highest - lowest) & (lowest != highest))
    if (any_lost := lost_among(radii)) is not None:
        lost = lost | any_lost
    lost = np.where(doubt, lost, radius is not None and radius == np.inf)
    return spanning(centre, np.where(doubt, lowest, low), np.where(doubt, highest, high), lost)


def of_rounding(result: Any, term: Term, radius: Any, dtype: np.dtype) -> Note | None:
    """For a rounding to a float dtype that belongs to the operator."""
    if radius is None:
        return None
    ends = interval(wide(term[0]), radius, term[1])
    low, high = (wide(narrow(np.asarray(end), dtype)) for end in ends)
    lost = radius == np.inf
    if not format_of(dtype).has_infinity:
        lost = lost | (np.isnan(low) != np.isnan(high))
    return spanning(wide(result), low, high, lost)


def of_truncation(result: Any, term: Term, radius: Any) -> Note | None:
    """For a cast to an integer dtype. Hardware disagrees on floats outside its range."""
    value, limits = term[0], np.iinfo(result.dtype)
    is_integer = value.dtype.kind in "biu"
    if is_integer and (radius is None or np.can_cast(value.dtype, result.dtype)):
        return term[1]
    low, high = (np.trunc(end) for end in interval(wide(value), radius, term[1]))
    lost = ~((low >= limits.min) & (high <= limits.max))
    if is_integer:
        lost = lost & (radius > 0)
        low, high = (np.where(radius > 0, end, wide(result)) for end in (low, high))
    note = spanning(wide(result), low, high, lost if any_of(lost) else None)
    if note is not None and term[1] is not None and is_integer:
        note.ordering, note.slots = term[1].ordering, term[1].slots
    return note
