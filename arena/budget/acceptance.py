"""Which results a budget accepts, and which it cannot judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..dtypes import format_of, is_float, narrow
from .blocks import blocks_of, is_large, sum_of_squares
from .notes import any_of
from .ranking import RankedChoices

# A reference this far below its budget is a zero, blurred by the baseline's own rounding.
_ZERO = 2.0**-20
# Around such a zero, a budget says something if it is this small a share of the inputs.
_SMALL = 2.0**-6
# Within this many budgets of zero, a step of the result's own size is no measure of an error.
_NEAR_ZERO = 64


class Assessment(NamedTuple):
    wrong: np.ndarray
    unjudged: int
    used: float  # the largest share of its allowance that a judged element uses


@dataclass
class Budget:
    """Accepts `reference` +- 2 * `bound`, each end rounded to the output's dtype."""

    reference: np.ndarray
    radius: np.ndarray  # twice the bound; infinite where nothing can be said
    method: str = "traced"
    reason: str | None = None  # why tracing was given up
    ends: tuple[np.ndarray, np.ndarray] | None = None  # tighter, where one side is ruled out
    choices: RankedChoices | None = None
    imprecision: np.ndarray | None = None  # `radius` without what `between` allows on purpose
    inputs: Sequence[np.ndarray] = ()
    is_integer_sum: bool = False  # of integer inputs, so an integer output is exact

    @property
    def bound(self) -> np.ndarray:
        return np.asarray(self.radius / 2)

    def assess(self, actual: np.ndarray, dtype: np.dtype) -> Assessment:
        actual, dtype = np.asarray(actual), np.dtype(dtype)
        with np.errstate(all="ignore"):
            if self.choices is not None:
                wrong = ~self.choices.accepts(actual)
                unjudged = int(np.count_nonzero(self.choices.accepts_any() & ~wrong))
                return Assessment(wrong, unjudged, np.inf if wrong.any() else 0.0)
            if not is_large(actual):
                return self._assess(actual, dtype, ...)
            wrong, unjudged, used = np.empty(actual.shape, bool), 0, 0.0
            for block in blocks_of(self.reference):
                part = self._assess(actual[block], dtype, block)
                wrong[block] = part.wrong
                unjudged, used = unjudged + part.unjudged, max(used, part.used)
        return Assessment(wrong, unjudged, used)

    def allowed(self, index: tuple, dtype: np.dtype) -> float:
        """The largest error that passes at one element."""
        if self.choices is not None:
            return 0.0  # a distance between indices means nothing
        if not self.radius[index] < np.inf:
            return np.inf
        with np.errstate(all="ignore"):
            centre = float(self.reference[index])
            low, high = self._limits(np.dtype(dtype), index)
            return float(np.fmax(np.fmax(high - centre, centre - low), 0))

    def has_choice(self, index: Any = ...) -> Any:
        """Where several answers are right on purpose, so that a distance is no error."""
        if self.imprecision is None:
            return np.False_
        return self.radius[index] / 2 > self.imprecision[index]

    def is_near_zero(self) -> np.ndarray:
        """Where the result is what a cancellation or an underflow has left."""
        size = np.abs(np.asarray(self.reference, np.float64))
        is_small = (size / _NEAR_ZERO < self.radius) & (size < self._scale / 16)
        return np.asarray(is_small | (size <= self.radius))

    def _limits(self, dtype: np.dtype, index: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.is_integer_sum and not is_float(dtype):
            low = high = self.reference[index]
        elif self.ends is not None:
            low, high = self.ends[0][index], self.ends[1][index]
        else:
            centre, radius = np.asarray(self.reference[index], np.float64), self.radius[index]
            low, high = centre - radius, centre + radius
        if not is_float(dtype):
            return np.rint(low), np.rint(high)
        low, high = _rounded(low, dtype), _rounded(high, dtype)
        if dtype.itemsize == 1:  # a float8 overflow may saturate
            largest = format_of(dtype).largest
            return np.minimum(low, largest), np.maximum(high, -largest)
        return low, high

    def _assess(self, actual: np.ndarray, dtype: np.dtype, index: Any) -> Assessment:
        reference, radius = self.reference[index], self.radius[index]
        centre, found = np.asarray(reference, np.float64), actual.astype(np.float64)
        low, high = self._limits(dtype, index)
        right = (low <= found) & (found <= high)
        if not is_float(dtype) and not is_float(reference.dtype):
            # Beyond 2^53, float64 cannot tell neighbouring integers apart.
            right = np.where(radius == 0, actual == reference, right)
        lost = ~(radius < np.inf)
        if any_of(~right):
            may_be_nan = np.isnan(centre)
            if dtype.itemsize == 1 and is_float(dtype):
                may_be_nan = may_be_nan | np.isinf(low) | np.isinf(high)
            right = right | (may_be_nan & np.isnan(found)) | lost
        wrong = np.asarray(~right)

        error = found - centre
        share = np.fmax(error / abs(high - centre), -error / abs(centre - low))
        unjudged = (lost | self._too_wide(centre, dtype, index)) & right
        if count := int(np.count_nonzero(unjudged)):
            share = np.where(unjudged, 0, share)
        if any_of(wrong):
            return Assessment(wrong, count, float(np.where(share > 1, share, np.inf)[wrong].max()))
        if self.imprecision is not None:
            share = np.where(self.has_choice(index), 0, share)
        # Beyond 1 lies only a result that is nearer to the reference than the rounded limits are.
        return Assessment(wrong, count, min(float(np.fmax.reduce(share, None, initial=0)), 1.0))

    def _too_wide(self, centre: np.ndarray, dtype: np.dtype, index: Any) -> Any:
        """Where the budget exceeds the output's own scale, so that lying inside proves nothing."""
        radius = (self.radius if self.imprecision is None else self.imprecision)[index]
        if dtype.kind == "b":
            return radius > 0
        wide = radius > abs(centre)
        if not any_of(wide):
            return wide
        # A result that underflows is judged: it must be next to nothing.
        least = _underflow(dtype) if is_float(dtype) else 1
        wide = wide & (radius > max(self._scale, least))
        if any_of(around_zero := wide & (self._scale <= _ZERO * radius)):
            return wide & ~(around_zero & (radius <= _SMALL * self._scale_of_inputs))
        return wide

    @cached_property
    def _scale(self) -> float:
        return _root_mean_square(self.reference[self.radius < np.inf])

    @cached_property
    def _scale_of_inputs(self) -> float:
        return max((_root_mean_square(x) for x in self.inputs if is_float(x.dtype)), default=0) or 1


def _underflow(dtype: np.dtype) -> float:
    limits = format_of(dtype)
    return max(limits.smallest_subnormal, min(4 * limits.smallest_normal, 2.0**-124))


def _rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    rounded = narrow(np.asarray(values), dtype).astype(np.float64)
    if not format_of(dtype).has_infinity:
        return np.where(np.isnan(rounded), values * np.inf, rounded)
    return rounded


def _root_mean_square(values: np.ndarray) -> float:
    sizes = np.abs(np.asarray(values, np.float64))
    sizes = sizes[sizes < np.inf]
    largest = sizes.max(initial=0)
    if not largest:
        return 0.0
    sizes /= largest
    return float(largest * np.sqrt(sum_of_squares(sizes) / sizes.size))
