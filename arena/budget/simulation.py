"""The interpreter that simulates a narrow compute precision, by one random set of roundings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..dtypes import is_float
from ..tracing import Interpreter, Term
from .notes import any_of, wide
from .units import Units
from .vocabulary import between

# A value that so many additions have built is an accumulator: it is rounded only when it is used.
_ACCUMULATOR = 4
_ROUNDING_NOTHING = frozenset([np.negative, np.absolute, np.maximum, np.minimum, between])


class Simulation(Interpreter):
    """A note counts the additions that led to a value."""

    def __init__(self, units: Units, rng: np.random.Generator, *, truncates: bool) -> None:
        self.units = units
        self.truncates = truncates
        self.mixers = rng.integers(0, 2**63, 2) | 1

    def rounded(self, value: Any, *, even_if_exact: bool = False) -> Any:
        """`value` with an error that depends on nothing but its size: equal values round alike."""
        if type(value) in (int, bool) or not (type(value) is float or is_float(value.dtype)):
            return value
        exact, step = wide(value), self.units.step
        size, fits = abs(exact), self.units.fits(exact)
        inexact = self.units.is_long(size) | (size < step.smallest_normal)
        if even_if_exact:
            is_count = (np.rint(size) == size) & (size <= 2.0**step.digits)
            inexact = inexact | ~is_count & (size < np.inf)
        if fits and not any_of(inexact):
            return value
        # Values that differ in float64's last digits are equal for a kernel.
        bits = ((size.view(np.int64) + 2**23) >> 24) * self.mixers[0]
        share = ((bits ^ (bits >> 29)) * self.mixers[1]) * 2.0**-63
        error = np.maximum(size * step.roundoff, np.minimum(size, step.smallest_subnormal / 2))
        error *= share - 1 if self.truncates else share
        error += size
        result = np.where(inexact, np.copysign(error, exact), exact)
        if not fits:
            result = np.where(size * (1 + 4 * step.roundoff) > step.largest, exact * np.inf, result)
        if type(value) is float:
            return float(result)
        result = result.astype(value.dtype, copy=False)
        return result if type(value) is np.ndarray else result[()]

    def used(self, term: Term) -> Term:
        return (self.rounded(term[0]) if (term[1] or 0) >= _ACCUMULATOR else term[0]), None

    def constant(self, value: Any) -> Term:
        return self.rounded(value), None

    def elementwise(self, function: Callable[..., Any], terms: Sequence[Term]) -> Term:
        if function is np.add or function is np.subtract:
            additions = 1 + max(terms[0][1] or 0, terms[1][1] or 0)
            result = function(terms[0][0], terms[1][0])
            return (result if additions >= _ACCUMULATOR else self.rounded(result)), additions
        result = function(*[self.used(term)[0] for term in terms])
        if function in _ROUNDING_NOTHING:
            return result, None
        # A product of tensors that is exact by luck is not so in another order, as of two axes.
        lucky = function is np.multiply and all(np.ndim(term[0]) for term in terms)
        return self.rounded(result, even_if_exact=lucky), None

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        return super().select(condition, self.used(chosen), self.used(otherwise))

    def reduce(self, ufunc: np.ufunc, term: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        result = super().reduce(ufunc, self.used(term), axes, keepdims)[0]
        return (result if ufunc in _ROUNDING_NOTHING else self.rounded(result)), None

    def accumulate(self, ufunc: np.ufunc, term: Term, axis: int) -> Term:
        return self.constant(super().accumulate(ufunc, self.used(term), axis)[0])

    def contract(self, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]) -> Term:
        return self.constant(evaluate(*[self.used(term)[0] for term in terms]))

    def move(self, rearrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        return super().move(rearrange, terms)[0], max(term[1] or 0 for term in terms)

    def assign(self, target: Term, key: Any, source: Term, in_place: bool) -> Term:
        return super().assign(target, key, source, in_place)[0], max(target[1] or 0, source[1] or 0)

    def scatter(self, ufunc: np.ufunc, target: Term, key: Any, source: Term) -> Term:
        return self.constant(super().scatter(ufunc, target, key, self.used(source))[0])
