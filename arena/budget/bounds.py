"""The interpreter that carries an error radius beside each value."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..dtypes import format_of, is_float, name_of, round_to, widen
from ..tracing import Interpreter, Term
from . import doubtful, notes, pointwise, ranking, regrouping, sparse, steps, sums
from .blocks import noted_in_blocks
from .notes import Note, any_of, noting, spread_to, wide
from .units import Units, units_for
from .vocabulary import between

_FLOAT64 = np.dtype(np.float64)


class Bounds(Interpreter):
    def __init__(self, units: Units, *, honours_between: bool = True) -> None:
        self.units = units
        self.honours_between = honours_between
        self.met_between = False
        self.met_jump = False  # some step could go either way, and the two ways differ
        self.additions: float = 0  # infinite after a reduction
        self._numbers: dict[float, Note | None] = {}

    def given(self, array: np.ndarray) -> Term:
        """The term for an input, in the dtype in which the kernel gets it."""
        if not is_float(array.dtype):
            return np.asarray(array, order="C"), None
        value = widen(array)
        note = noting(self.units.of_loading(array, value))
        if note is not None:
            note.stored = True
        return value, note

    def constant(self, value: Any) -> Term:
        if type(value) is float:
            if value not in self._numbers:
                self._numbers[value] = noting(self.units.of_constant(value))
            return value, self._numbers[value]
        if type(value) in (int, bool) or not is_float(value.dtype):
            return value, None
        if value.dtype != _FLOAT64 and format_of(value.dtype).digits <= self.units.step.digits:
            return value, None
        return value, noting(self.units.of_constant(value))

    def is_certain(self, term: Term) -> bool:
        return not any_of(self.units.firm_radius(term))

    def elementwise(self, function: Callable[..., Any], terms: Sequence[Term]) -> Term:
        result, units = function(*[term[0] for term in terms]), self.units
        if not hasattr(result, "dtype"):
            self.give_up(f"{function.__name__} gives no single array of numbers")
        if function is between:
            self.met_between = True
            return result, pointwise.of_between(units, result, terms, self.honours_between)
        if result.dtype.kind in "biu":
            radii = self._firm_radii(terms)
            return result, radii and steps.of_discrete(result, function, terms, radii)
        own = self._units(result.dtype)
        self._count_jumps(terms)
        if function in pointwise.KEEPING_SIZE:
            return result, pointwise.of_same_size(function, units, terms[0])
        if function not in steps.PICKING and function not in steps.JUMPING:
            terms = [pointwise.as_float(units, term) for term in terms]
        if sparse.stays_sparse(function, units, result, terms):
            return result, sparse.of_step(partial(self.elementwise, function), result, terms)
        if function in steps.PICKING:
            rule = partial(noted_in_blocks, steps.of_monotone, result, function, terms)
            if (note := pointwise.of_picked(units, terms, rule)) is not None:
                note.offset = regrouping.offset_of_clipped(units, result, terms)
            return result, note
        if function in steps.JUMPING:
            if (radii := self._firm_radii(terms)) is None:
                return result, None
            note = noted_in_blocks(steps.of_monotone, result, function, terms, radii)
            return result, self._jumped(sparse.of_jump(result, note))
        self.additions += function is np.add or function is np.subtract
        note = pointwise.of_computed(function, units, own, wide(result), terms)
        return result, self._jumped(note) if function is np.floor_divide else note

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        result = np.where(condition[0], chosen[0], otherwise[0])
        options = (
            self._masking(self._closed(chosen), otherwise),
            self._masking(self._closed(otherwise), chosen),
        )
        note = notes.moved(lambda a, b: np.where(condition[0], a, b), options)
        if self.is_certain(condition):
            return result, note
        doubt, radii = condition[1].radius > 0, [self.units.radius(option) for option in options]
        either = noted_in_blocks(steps.of_either, result, doubt, options, radii, note)
        if any_of(doubt & steps.are_apart(options, radii)):
            self.met_jump = True
        elif either is not None and (note is None or note.ends is None):
            either.ends = None  # the branches meet, as in a leaky ReLU
        return result, either

    def cast(self, term: Term, dtype: np.dtype) -> Term:
        value, note = term
        result = value.astype(dtype)
        if dtype.kind in "iu":
            note = steps.of_truncation(result, term, self.units.firm_radius(term))
            return result, self._jumped(note) if is_float(value.dtype) else note
        self._count_jumps([term])
        if dtype != _FLOAT64:
            return self._rounded(result, term, dtype)
        if is_float(value.dtype):
            return result, note
        converted = pointwise.as_float(self.units, term)[1]
        if converted is not None:
            converted = Note(converted.radius, converted.ends)
        return result, converted

    def round(self, term: Term, dtype: np.dtype) -> Term:
        return self._rounded(round_to(term[0], dtype), term, dtype)

    def reduce(self, ufunc: np.ufunc, term: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        def combine(by: np.ufunc) -> Callable[[Any], Any]:
            return lambda array: by.reduce(array, axis=axes, keepdims=keepdims)

        count = float(math.prod([term[0].shape[axis] for axis in axes]))
        return self._combined(ufunc, combine, term, count, axes)

    def accumulate(self, ufunc: np.ufunc, term: Term, axis: int) -> Term:
        def combine(by: np.ufunc) -> Callable[[Any], Any]:
            return lambda array: by.accumulate(array, axis=axis)

        shape = term[0].shape
        counts = np.arange(1.0, shape[axis] + 1).reshape((-1,) + (1,) * (len(shape) - axis - 1))
        return self._combined(ufunc, combine, term, counts)

    def contract(self, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]) -> Term:
        result, units = evaluate(*[term[0] for term in terms]), self.units
        if is_float(result.dtype):
            own = self._units(result.dtype)
            return self._summed(
                own, result, sums.of_contraction(own, result, spec, evaluate, terms)
            )
        if self._firm_radii(terms) is None:
            return result, None
        return result, noting(sums.of_contraction(units, result, spec, evaluate, terms).radius)

    def sort(self, term: Term, axis: int) -> Term:
        def largest(array: Any) -> Any:
            return array.max(axis, keepdims=True, initial=0)

        result = np.sort(term[0], axis)
        rule = partial(steps.of_ordered, result, lambda a: np.sort(a, axis), largest, term)
        return result, pointwise.of_picked(self.units, [term], rule)

    def order(self, evaluate: Callable[[Any], Any], term: Term, axis: int) -> Term:
        result = evaluate(term[0])
        note = ranking.of_order(result, term, self.units.firm_radius(term), axis)
        return result, self._jumped(note)

    def move(self, rearrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        if len(terms) == 1 and terms[0][1] is None:
            return rearrange(terms[0][0]), None
        return rearrange(*[term[0] for term in terms]), notes.moved(rearrange, terms)

    def gather(self, pick: Callable[..., Any], source: Term, indices: Sequence[Term]) -> Term:
        result = pick(source[0], *[index[0] for index in indices])
        return result, doubtful.of_gathered(self.units, result, pick, self._closed(source), indices)

    def assign(self, target: Term, key: Any, source: Term, in_place: bool) -> Term:
        note = notes.assigned(target, key, self._masking(source, target, key), in_place)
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
        return target[0], doubtful.of_written(self.units, target, locate, indices)

    def _combined(
        self, ufunc: np.ufunc, combine: Any, term: Term, count: Any, axes: tuple[int, ...] = ()
    ) -> Term:
        """`combine(ufunc)` makes each result from `count` elements of its argument."""
        result, total = combine(ufunc)(term[0]), combine(np.add)
        if ufunc is np.add and is_float(result.dtype):
            own = self._units(result.dtype)
            return self._summed(own, result, sums.of_sum(own, result, total, term, count, axes))
        if ufunc is not np.multiply:
            rule = partial(steps.of_ordered, result, combine(ufunc), combine(np.maximum), term)
            return result, pointwise.of_picked(self.units, [term], rule)
        if is_float(result.dtype):
            own = self._units(result.dtype)
            return self._summed(own, result, sums.of_product(own, result, total, term, count))
        if (radius := self.units.radius(term)) is None:
            return result, None
        return result, Note(np.where(total(spread_to(radius, term[0].shape)) > 0, np.inf, 0.0))

    def _summed(self, own: Units, result: Any, note: Note) -> Term:
        self.additions = math.inf
        return result, note if own is self.units else noting(own.firm_radius((result, note)))

    def _closed(self, term: Term) -> Term:
        """The term with the rounding of its sum counted, so that no more terms can join."""
        if term[1] is None or term[1].sums is None:
            return term
        return term[0], noting(self.units.firm_radius(term))

    def _masking(self, fill: Term, scores: Term, key: Any = ...) -> Term:
        """`fill`, about to replace `scores[key]`. If it is a mask, a kernel may add it instead."""
        if not regrouping.is_mask(fill[0]):
            return fill
        if (spoilt := regrouping.unmaskable(self.units, scores)) is None:
            return fill
        radius = np.where(spoilt[key], np.inf, notes.plus(self.units.radius(fill), 0.0))
        return np.broadcast_to(fill[0], radius.shape), Note(radius)

    def _rounded(self, result: Any, term: Term, dtype: np.dtype) -> Term:
        note = pointwise.of_rounded(self.units, result, term, dtype)
        is_coarser = format_of(dtype).digits < self.units.step.digits
        return result, self._jumped(note) if is_coarser else note

    def _units(self, dtype: np.dtype) -> Units:
        """The units of a step that the baseline takes in this dtype."""
        if dtype == _FLOAT64:
            return self.units
        if not is_float(dtype):
            self.give_up(f"values of dtype {dtype} are not traced")
        units = self.units
        return units_for(units.step.name, units.accumulator.name, units.fast_math, name_of(dtype))

    def _jumped(self, note: Note | None) -> Note | None:
        self.met_jump = self.met_jump or note is not None
        return note

    def _count_jumps(self, terms: Sequence[Term]) -> None:
        """A doubtful comparison becomes a jump once it is used as a number."""
        for value, note in terms:
            if note is not None and type(value) is not float and value.dtype.kind in "biu":
                self.met_jump = True

    def _firm_radii(self, terms: Sequence[Term]) -> list[Any] | None:
        radii = [self.units.firm_radius(term) for term in terms]
        return radii if any(radius is not None for radius in radii) else None
