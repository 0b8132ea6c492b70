"""Notes for sums and products of many terms."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..tracing import Term
from .blocks import BLOCK, LONGEST_DOT, in_blocks, is_large
from .notes import Note, any_of, are_integers, count_of, is_whole, plus, spread_to, sums_of, wide
from .regrouping import with_infinite_products
from .smooth import is_masked_nan
from .units import Units


def of_addition(units: Units, result: Any, first: Term, second: Term) -> Note:
    """One more step of a sum, which a kernel may add up in any order."""
    count, whole = count_of(first) + count_of(second), is_whole(first) and is_whole(second)
    may_drift = not whole and any_of(count > 48)
    sums = count, *in_blocks(_joined, result, first, second, may_drift)
    radius = plus(first[1] and first[1].radius, second[1] and second[1].radius)
    if any_of(two := count <= 2):
        radius = plus(radius, units.rounding * abs(result) * two)
    if not units.fits(result):
        a, b = wide(first[0]), wide(second[0])
        given = np.where(np.isnan(result), np.isnan(a) | np.isnan(b), np.isinf(a) | np.isinf(b))
        given &= ~is_masked_nan(result, a, b)
        before = plus(plus(units.radius(first), units.radius(second)), 0.0)
        settled = np.where(given & (before < np.inf), 0.0, np.inf)
        radius = np.where(np.isfinite(result), plus(radius, 0.0), settled)
        radius = with_infinite_products(radius, result, (first, second))
    return Note(radius, sums=sums, whole=whole)


def _joined(result: Any, first: Term, second: Term, may_drift: bool) -> tuple[Any, Any]:
    (_, sizes_a, squares_a), (_, sizes_b, squares_b) = sums_of(first), sums_of(second)
    squares = squares_a + squares_b
    return sizes_a + sizes_b, _with_drift(squares, result) if may_drift else squares


def of_sum(
    units: Units, result: Any, total: Any, term: Term, count: Any, axes: tuple[int, ...]
) -> Note:
    """`total` adds up `count` elements for each result: all along `axes`, if any are given."""
    result, value, note = wide(result), wide(term[0]), term[1]
    radius = None if note is None else note.radius
    if radius is not None:
        radius = total(spread_to(radius, value.shape))
    if note is not None and note.sums is not None:
        count, sizes, squares = (total(spread_to(part, value.shape)) for part in note.sums)
    elif axes and is_large(value):
        sizes, squares = (x.reshape(result.shape) for x in _along_axes(total, value, axes))
    else:
        sizes, squares = _sizes_and_squares(total, value)
    # Two terms get the rule for three, since no earlier step has counted their rounding.
    count = count + (count == 2)
    if not units.fits(sizes):
        finite = np.isfinite(value)
        overflows = total(np.where(finite, abs(value), 0.0)) > units.accumulator.largest
        given_nan = total(wide(np.isnan(value))) > 0
        certain = np.where(np.isnan(result), given_nan, ~overflows)
        radius = _settle_special(result, radius, certain)
    whole = is_whole(term)
    reach = _with_drift(squares, sizes) if not whole and _drifts(value) else squares
    summed = Note(radius, sums=(count, sizes, reach), whole=whole)
    if note is None and np.ndim(count) == 0 and 512 < count <= 2**15 and result.size:
        summed.alike = _share_alike(units, total, value, count, abs(result), squares)
    return summed


def _drifts(value: Any) -> bool:
    """Whether running totals stray much further than a random walk would, as on sorted data.

    It looks at a few lines along each long axis.
    """
    for axis, length in enumerate(np.shape(value)):
        if length > 48 and value.size:
            few = [slice(None, None, max(1, n - 1)) for n in value.shape]
            few[axis] = slice(None)
            lines = value[tuple(few)].swapaxes(axis, -1)
            totals = np.add.reduceat(lines, range(0, length, length // 16), -1).cumsum(-1)
            usual = abs(totals[..., -1]) + 3 * np.sqrt(np.einsum("...i,...i", lines, lines))
            if any_of(abs(totals).max(-1) > usual):
                return True
    return False


def _with_drift(squares: Any, farthest: Any) -> Any:
    """`squares`, raised until the rule for sums expects a running total as large as `farthest`."""
    return np.maximum(squares, farthest * farthest / 9)


def _share_alike(units: Units, total: Any, value: Any, count: Any, size: Any, squares: Any) -> Any:
    """For terms near a common offset, whose mean would otherwise get a budget near their spread.

    A term's rounding is set by where it falls between the floats near the total, in any order.
    Terms that fall evenly there do not round alike. A few spacings cover a kernel that scales them.
    """
    if not (size * size > 0.99 * count * squares).all() or not size.max() < 2 * size.min():
        return None
    spacing = 2.0 ** (math.frexp(size.max())[1] - units.accumulator.digits)
    clustering = 0.0
    for grid in (spacing / 4, spacing / 2, spacing, 2 * spacing):
        turns = value / grid
        angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        clustering = np.maximum(clustering, np.hypot(total(np.cos(angle)), total(np.sin(angle))))
    # What chance explains is in the rule for sums already.
    return np.clip(4 * (clustering - 1.5 * count**0.5) / count, 0.0, 1.0)


def _sizes_and_squares(total: Callable[[Any], Any], value: Any) -> tuple[Any, Any]:
    parts = abs(value)
    return total(parts), total(_squared_in_place(parts))


def _along_axes(total: Callable[[Any], Any], value: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """As `_sizes_and_squares`, with no temporary as large as `value`."""

    def by_blocks(function: Callable[[Any], Any], array: np.ndarray, join: Any) -> Any:
        step = max(1, BLOCK * len(array) // array.size)
        return join([function(array[i : i + step]) for i in range(0, len(array), step)])

    join = sum if 0 in axes else np.concatenate
    if not value.flags.c_contiguous or min(axes) + len(axes) < value.ndim:
        sizes = by_blocks(lambda x: total(abs(x)), value, join)
        return sizes, by_blocks(lambda x: total(x * x), value, join)
    rows = value.reshape(math.prod(value.shape[: min(axes)]), -1)
    if rows.shape[1] > LONGEST_DOT:
        return by_blocks(lambda x: total(abs(x)), value, join), np.einsum("ij,ij->i", rows, rows)
    ones = np.ones(rows.shape[1])  # BLAS adds up a row faster than NumPy does
    return by_blocks(lambda x: np.vecdot(abs(x), ones), rows, np.concatenate), np.vecdot(rows, rows)


def _settle_special(result: Any, radius: Any, certain: Any) -> Any:
    radius = plus(radius, 0.0)
    return np.where(np.isfinite(result), radius, np.where(certain & (radius < np.inf), 0.0, np.inf))


def of_contraction(
    units: Units, result: Any, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]
) -> Note:
    result, values = wide(result), [wide(term[0]) for term in terms]
    radii = [units.radius(term) for term in terms]
    ordinary = all(units.fits(array) for array in (*values, *radii) if array is not None)
    sizes, finite_radii = [abs(value) for value in values], radii
    if not ordinary:
        sizes = [np.where(size < np.inf, size, 0.0) for size in sizes]
        finite_radii = [r if r is None else np.where(r < np.inf, r, 0.0) for r in radii]

    radius, reaches = None, list(sizes)
    for i, of_operand in enumerate(finite_radii):
        if of_operand is not None:
            of_operand = np.ascontiguousarray(spread_to(of_operand, values[i].shape))
            of_operand = of_operand.reshape(values[i].shape)
            radius = plus(radius, evaluate(*reaches[:i], of_operand, *sizes[i + 1 :]))
            if any(later is not None for later in radii[i + 1 :]):
                reaches[i] = sizes[i] + of_operand
    total_size = evaluate(*sizes)
    squares = evaluate(*map(_squared_in_place, sizes))
    if not (ordinary and units.fits(total_size)):
        squares = np.where(np.isnan(squares), np.inf, squares)
        certain, lost = _special_products(result, evaluate, values, radii)
        certain &= np.isnan(result) | (total_size <= units.accumulator.largest)
        lost |= np.isnan(plus(radius, 0.0))
        radius = np.where(lost, np.inf, _settle_special(result, radius, certain))

    count = max(_terms_per_element(spec, values) + len(terms) - 1, 3)
    whole = all(are_integers(t[0]) and units.firm_radius(t) is None for t in terms)
    if not whole and count > 48 and any(map(_drifts, values)):
        squares = _with_drift(squares, total_size)
    return Note(radius, sums=(float(count), total_size, squares), whole=whole)


def _squared_in_place(size: Any) -> Any:
    size *= size
    return size


def _terms_per_element(spec: str, values: Sequence[Any]) -> int:
    inputs, output = spec.split("->")
    lengths: dict[str, int] = {}
    for letters, value in zip(inputs.split(","), values, strict=True):
        for letter, length in zip(letters, value.shape, strict=True):
            lengths[letter] = max(length, lengths.get(letter, 0))
    return math.prod(length for letter, length in lengths.items() if letter not in output)


def _special_products(
    result: Any, evaluate: Callable[..., Any], values: Sequence[Any], radii: Sequence[Any]
) -> tuple[Any, Any]:
    """Where an infinite or NaN result is certain, and where a factor may be anything."""
    ones = [np.ones(value.shape) for value in values]
    nonzero = [wide(~(abs(x) <= plus(r, 0.0))) for x, r in zip(values, radii, strict=True)]

    def count(i: int, marked: Any, others: list[Any]) -> Any:
        if not any_of(marked):
            return np.float64(0)
        return evaluate(*others[:i], wide(spread_to(marked, values[i].shape)), *others[i + 1 :])

    given_nan = times_zero = lost = np.False_
    for i, (value, radius) in enumerate(zip(values, radii, strict=True)):
        infinite = np.isinf(value)
        given_nan = given_nan | (count(i, np.isnan(value), nonzero) > 0)
        times_zero = times_zero | (count(i, infinite, ones) > count(i, infinite, nonzero))
        lost = lost | (count(i, np.equal(plus(radius, 0.0), np.inf), ones) > 0)
    return np.where(np.isnan(result), given_nan, ~times_zero), lost


def of_product(
    units: Units, result: Any, total: Callable[[Any], Any], term: Term, count: Any
) -> Note:
    """For the product of the elements that `total` would add up, taken in any order."""
    result, value, radius = wide(result), wide(term[0]), plus(units.radius(term), 0.0)
    reach = abs(value) + radius
    logarithm = np.log(reach)
    relative = total(np.where(radius > 0, np.log1p(radius / abs(value)), 0.0))
    roundings = np.maximum(count - 1, 0) * max(units.rounding, units.adding)
    spread = abs(result) * np.expm1(relative + roundings)
    spread = np.where(result == 0, np.exp(total(logarithm) + roundings), spread)
    # Some order multiplies all the large factors first, and another all the small ones.
    largest = np.exp(total(np.maximum(logarithm, 0.0)))
    smallest = np.exp(total(np.where(reach > 0, np.minimum(logarithm, 0.0), 0.0)))
    underflows = smallest < 2 * max(units.tiny, units.accumulator.smallest_normal)
    tiny = np.maximum(2 * units.tiny, count * units.accumulator.smallest_subnormal)
    spread = spread + np.where(underflows, tiny * largest, 0.0)
    fits = largest <= min(units.step.largest, units.accumulator.largest)
    spread = np.where(fits & ~np.isnan(spread), spread, np.inf)
    given_nan = (total(wide(np.isnan(value))) > 0) & (total(wide(abs(value) <= radius)) == 0)
    lost = total(spread_to(radius, value.shape)) == np.inf
    return Note(np.where(given_nan & ~lost, 0.0, spread))
