"""The interpreter that carries an error radius beside each value."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..dtypes import format_of, is_float, name_of, round_to, widen
from ..tracing import Interpreter, Term
from . import notes, ranking, smooth, steps, sums
from .notes import Note, any_of, interval, plus, spanning, spread_to, wide
from .units import Units, units_for
from .vocabulary import between, midpoint

_FLOAT64 = np.dtype(np.float64)
_KEEPING_SIZE = frozenset([np.negative, np.positive, np.absolute, np.fabs, np.conjugate])


class Bounds(Interpreter):
    def __init__(self, units: Units, *, honours_between: bool = True) -> None:
        self.units = units
        self.honours_between = honours_between
        self.met_between = False
        self.met_jump = False  # some step could go either way, and the two ways differ
        self.additions = 0  # counts a reduction as many
        self._numbers: dict[float, Note | None] = {}

    def given(self, array: np.ndarray) -> Term:
        """The term for an input, in the dtype in which the kernel gets it."""
        if not is_float(array.dtype):
            return np.asarray(array, order="C"), None
        value, stored, units = widen(array), format_of(array.dtype), self.units
        if stored.digits > units.step.digits or stored.largest > 2 * units.step.largest:
            radius = units.of_constant(value)
            radius = radius if radius is None else radius / 2
        elif stored.smallest_subnormal < units.tiny:
            size = abs(array if array.dtype.kind == "f" else value)
            small = size < units.tiny
            radius = (
                abs(np.where(small, value, 0.0)) if any_of(small) and size[small].any() else None
            )
        else:
            radius = None
        if radius is None:
            return value, None
        note = Note(radius)
        note.stored = True
        return value, note

    def constant(self, value: Any) -> Term:
        if type(value) is float:
            if value not in self._numbers:
                self._numbers[value] = _noting(self.units.of_constant(value))
            return value, self._numbers[value]
        if type(value) in (int, bool) or not is_float(value.dtype):
            return value, None
        if value.dtype != _FLOAT64 and format_of(value.dtype).digits <= self.units.step.digits:
            return value, None
        return value, _noting(self.units.of_constant(value))

    def is_certain(self, term: Term) -> bool:
        return term[1] is None or not any_of(term[1].radius)

    def _units(self, dtype: np.dtype) -> Units:
        if dtype == _FLOAT64:
            return self.units
        if not is_float(dtype):
            self.give_up(f"values of dtype {dtype} are not traced")
        units = self.units
        return units_for(units.step.name, units.accumulator.name, units.fast_math, name_of(dtype))

    def _jumped(self, note: Note | None) -> Note | None:
        self.met_jump = self.met_jump or note is not None
        return note

    def _firm_radii(self, terms: Sequence[Term]) -> list[Any] | None:
        radii = [None if term[1] is None else self.units.firm_radius(term) for term in terms]
        return radii if any(radius is not None for radius in radii) else None

    def _as_float(self, term: Term) -> Term:
        """A kernel converts integer operands, which rounds the large ones."""
        value, limit = term[0], 2**self.units.step.digits
        if type(value) is int or type(value) is bool:
            return term if abs(value) <= limit else self.constant(float(value))
        if type(value) is float or value.dtype.kind not in "iu" or 256**value.itemsize <= limit:
            return term
        radius = self.units.of_constant(value)
        return term if radius is None else (value, Note(plus(self.units.radius(term), radius)))

    def elementwise(self, function: Callable[..., Any], terms: Sequence[Term]) -> Term:
        result = function(*[term[0] for term in terms])
        if not hasattr(result, "dtype"):
            self.give_up(f"{function.__name__} gives no single array of numbers")
        if function is between:
            return result, self._between(result, terms)
        if result.dtype.kind in "biu":
            radii = self._firm_radii(terms)
            return result, radii and steps.of_discrete(function, result, terms, radii)
        units = self._units(result.dtype)
        if function in _KEEPING_SIZE:
            return result, self._same_size(function, result, terms[0])
        if function in steps.PICKING or function in steps.JUMPING:
            radii = self._firm_radii(terms)
            note = steps.of_monotone(function, result, terms, radii) if radii else None
            if function in steps.JUMPING:
                return result, self._jumped(note)
            if note is not None and not any(term[1] and term[1].ends for term in terms):
                note.ends = None  # only a jump's are worth their cost
            return result, note
        return result, self._computed(function, units, wide(result), [*map(self._as_float, terms)])

    def _computed(self, function: Any, units: Units, result: Any, terms: list[Term]) -> Note | None:
        has_ends = continues_sum = False
        for _, note in terms:
            if note is not None:
                has_ends = has_ends or note.ends is not None
                is_pair = note.addend is not None and function is np.add
                continues_sum = continues_sum or note.sums is not None or is_pair
        is_addition = function is np.add or function is np.subtract
        self.additions += is_addition
        forms_sums = is_addition and units is self.units and not units.is_narrow
        if forms_sums and continues_sum:
            return sums.of_addition(units, result, *terms)
        radii = [self.units.radius(term) for term in terms]
        if function is np.floor_divide:
            return self._jumped(steps.of_floor_division(units, result, terms, radii))
        radius = smooth.radius_of(function, units, result, [wide(t[0]) for t in terms], radii)
        if has_ends and function in steps.ARITHMETIC:
            return steps.of_arithmetic(function, units, result, terms, radii, radius)
        if radii[0] is None and radii[-1] is None and not any_of(radius):
            radius = None
        if forms_sums and function is np.add:
            note = Note(radius)
            note.addend = terms[1][0], None
            return note
        return _noting(radius)

    def _same_size(self, function: Any, result: Any, term: Term) -> Note | None:
        note = term[1]
        if note is None or (note.ends is None and note.sums is None):
            return note and _noting(note.radius)
        if function is np.absolute or function is np.fabs:
            return _noting(self.units.firm_radius(term))
        if function is np.negative and note.ends is not None:
            return Note(note.radius, (-note.ends[1], -note.ends[0]))
        return note

    def _between(self, result: Any, terms: Sequence[Term]) -> Note | None:
        self.met_between = True
        (a, b), radii = [wide(term[0]) for term in terms], [*map(self.units.radius, terms)]
        radius = np.maximum(plus(radii[0], 0.0), plus(radii[1], 0.0))
        if self.honours_between:
            radius = radius + np.where(a == b, 0.0, abs(midpoint(a, b) - a))
            radius = np.where(np.isnan(radius), 0.0 if np.isnan(result).all() else np.inf, radius)
        return Note(radius) if any_of(radius) else None

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        options = chosen, otherwise
        result = np.where(condition[0], chosen[0], otherwise[0])
        options = tuple(map(self._settled, options))
        note = notes.moved(lambda a, b: np.where(condition[0], a, b), options)
        if self.is_certain(condition):
            return result, note
        radii = [self.units.radius(option) for option in options]
        doubt, likeliest = condition[1].radius > 0, (note and note.radius, note)
        either = steps.of_either(result, doubt, options, radii, likeliest)
        return result, self._jumped(either)

    def _settled(self, term: Term) -> Term:
        """The term with the rounding of its sum counted, so that no more terms can join."""
        if term[1] is None or term[1].sums is None:
            return term
        return term[0], _noting(self.units.firm_radius(term))

    def cast(self, term: Term, dtype: np.dtype) -> Term:
        value, note = term
        result = value.astype(dtype)
        if dtype.kind in "iu":
            note = steps.of_truncation(result, term, self.units.firm_radius(term))
            return result, self._jumped(note) if is_float(value.dtype) else note
        if dtype != _FLOAT64:
            return result, self._rounded(result, term, dtype)
        if is_float(value.dtype):
            return result, note
        note = self._as_float(term)[1]
        return result, note and Note(note.radius, note.ends)

    def round(self, term: Term, dtype: np.dtype) -> Term:
        result = round_to(term[0], dtype)
        return result, self._rounded(result, term, dtype)

    def _rounded(self, result: Any, term: Term, dtype: np.dtype) -> Note | None:
        note, target, units = term[1], format_of(dtype), self.units
        if target.digits >= units.step.digits:
            # The kernel's value is in this format already, so it is the reference that moves.
            if note is None or note.stored or target.digits == 53:
                return note if note is None or note.stored or is_float(term[0].dtype) else None
            found = steps.of_rounding(result, term, units.firm_radius(term), dtype)
            if found is not None and note.ends is None:
                found.ends = None
            return found
        found = steps.of_rounding(result, term, units.firm_radius(term), dtype)
        if dtype.itemsize == 1 and any_of(over := np.isfinite(term[0]) & ~np.isfinite(result)):
            return Note(np.where(over, np.inf, found.radius if found else 0.0))  # may saturate
        return self._jumped(found)

    def reduce(self, ufunc: np.ufunc, term: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        def combine(by: np.ufunc) -> Callable[[Any], Any]:
            return lambda array: by.reduce(array, axis=axes, keepdims=keepdims)

        count = math.prod([term[0].shape[axis] for axis in axes])
        return self._combined(ufunc, combine, term, float(count))

    def accumulate(self, ufunc: np.ufunc, term: Term, axis: int) -> Term:
        def combine(by: np.ufunc) -> Callable[[Any], Any]:
            return lambda array: by.accumulate(array, axis=axis)

        shape = term[0].shape
        counts = np.arange(1.0, shape[axis] + 1).reshape((-1,) + (1,) * (len(shape) - axis - 1))
        return self._combined(ufunc, combine, term, counts)

    def _combined(self, ufunc: np.ufunc, combine: Any, term: Term, count: Any) -> Term:
        result = combine(ufunc)(term[0])
        if ufunc in steps.PICKING or not is_float(result.dtype):
            radius = self.units.firm_radius(term)
            if radius is None:
                return result, None
            if ufunc is np.multiply:
                doubt = combine(np.add)(spread_to(radius, term[0].shape))
                return result, Note(np.where(doubt > 0, np.inf, 0.0))
            return result, self._monotone(result, combine(ufunc), combine(np.maximum), term, radius)
        self.additions += 100
        units, rule = self._units(result.dtype), sums.of_sum if ufunc is np.add else sums.of_product
        if ufunc is np.multiply:
            term = term[0], _noting(self.units.radius(term))
        return self._in_own_units(
            units, result, rule(units, wide(result), combine(np.add), term, count)
        )

    def _in_own_units(self, units: Units, result: Any, note: Note) -> Term:
        """Settles a sum at once if the baseline took it in a narrow dtype."""
        return result, note if units is self.units else _noting(units.firm_radius((result, note)))

    def _monotone(self, result: Any, evaluate: Any, largest: Any, term: Term, radius: Any) -> Any:
        value, radius = wide(term[0]), spread_to(radius, term[0].shape)
        low, high = (
            evaluate(spread_to(end, value.shape)) for end in interval(value, radius, term[1])
        )
        lost = largest(radius) == np.inf if radius.size else None
        note = spanning(wide(result), low, high, lost)
        if note is not None and term[1].ends is None:
            note.ends = None
        return note

    def contract(self, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]) -> Term:
        result = evaluate(*[term[0] for term in terms])
        if is_float(result.dtype):
            self.additions += 100
            units = self._units(result.dtype)
            note = sums.of_contraction(units, wide(result), spec, evaluate, terms)
            return self._in_own_units(units, result, note)
        if self._firm_radii(terms) is None:
            return result, None
        return result, _noting(
            sums.of_contraction(self.units, result, spec, evaluate, terms).radius
        )

    def sort(self, term: Term, axis: int) -> Term:
        result, radius = np.sort(term[0], axis), self.units.firm_radius(term)
        if radius is None:
            return result, None
        return result, self._monotone(
            result, lambda a: np.sort(a, axis), lambda a: a.max(axis, keepdims=True), term, radius
        )

    def order(self, evaluate: Callable[[Any], Any], term: Term, axis: int) -> Term:
        result = evaluate(term[0])
        note = ranking.of_order(result, term, self.units.firm_radius(term), axis)
        return result, self._jumped(note)

    def move(self, rearrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        if len(terms) == 1:
            value, note = terms[0]
            if note is None:
                return rearrange(value), None
        return rearrange(*[term[0] for term in terms]), notes.moved(rearrange, terms)

    def gather(self, pick: Callable[..., Any], source: Term, indices: Sequence[Term]) -> Term:
        source, likeliest = self._settled(source), [index[0] for index in indices]
        result, note = self.move(lambda array: pick(array, *likeliest), [source])
        lists, doubts = zip(*map(ranking.alternatives, indices), strict=True)
        choices = [[value, *others] for value, others in zip(likeliest, lists, strict=True)]
        options = [self.move(lambda a, c=c: pick(a, *c), [source]) for c in product(*choices)]
        radii = [self.units.radius(option) for option in options]
        either = steps.of_either(result, np.True_, options, radii, (note and note.radius, note))
        if not any(map(any_of, doubts)):
            return result, either
        # Where an index has too many candidates, any other index would pick another position.
        positions = np.arange(source[0].size).reshape(source[0].shape)
        others = [np.where(d, (i == 0) * 1, i) for i, d in zip(likeliest, doubts, strict=True)]
        lost = pick(positions, *others) != pick(positions, *likeliest)
        return result, Note(np.where(lost, np.inf, either.radius if either else 0.0))

    def assign(self, target: Term, key: Any, source: Term, in_place: bool) -> Term:
        note = notes.assigned(target, key, source, in_place)
        return super().assign(target, key, source, in_place)[0], note

    def scatter(self, ufunc: np.ufunc, target: Term, key: Any, source: Term) -> Term:
        shape, size = target[0].shape, target[0].size
        positions = np.arange(size).reshape(shape)[key]

        def join(old: Any, new: Any) -> Any:
            return np.concatenate([old.ravel(), np.broadcast_to(new, positions.shape).ravel()])

        def combine(by: np.ufunc) -> Callable[[Any], Any]:
            def scattered(joined: Any) -> Any:
                result = joined[:size].copy()
                by.at(result, positions.ravel(), joined[size:])
                return result.reshape(shape)

            return scattered

        joined = self.move(join, [target, source])
        return self._combined(ufunc, combine, joined, combine(np.add)(np.ones(joined[0].shape)))

    def unsettle(self, target: Term, locate: Callable[..., Any], indices: Sequence[Term]) -> Term:
        value, likeliest = target[0], [index[0] for index in indices]
        lists, doubts = zip(*map(ranking.alternatives, indices), strict=True)
        lost = np.full(value.size, any(map(any_of, doubts)))
        written = np.asarray(locate(*likeliest))
        for choice in product(*[[i, *others] for i, others in zip(likeliest, lists, strict=True)]):
            other = np.asarray(locate(*choice))
            lost[other[other != written]] = lost[written[other != written]] = True
        radius = plus(self.units.firm_radius(target), 0.0)
        return value, Note(np.where(lost.reshape(value.shape), np.inf, radius))


def _noting(radius: Any) -> Note | None:
    return None if radius is None else Note(radius)
