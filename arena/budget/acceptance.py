"""Which results a budget accepts, and which it cannot judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..dtypes import format_of, is_float, narrow

# A reference this far below its budget is a zero, blurred by the baseline's own rounding.
_ZERO = 2.0**-20
# Around such a zero, a budget says something if it is this small a share of the inputs.
_SMALL = 2.0**-6


class Assessment(NamedTuple):
    wrong: np.ndarray
    unjudged: int
    used: float  # the largest share of its allowance that a judged element uses


class Choices(Protocol):
    """The right answers of an output that holds indices."""

    def accepts(self, actual: np.ndarray) -> np.ndarray: ...

    def accepts_any(self) -> np.ndarray: ...


@dataclass
class Budget:
    """Accepts `reference` +- 2 * `bound`, each end rounded to the output's dtype."""

    reference: np.ndarray
    bound: np.ndarray  # infinite where nothing can be said
    method: str = "traced"
    reason: str | None = None  # why tracing was given up
    ends: tuple[np.ndarray, np.ndarray] | None = None  # tighter, where one side is ruled out
    choices: Choices | None = None
    imprecision: np.ndarray | None = None  # `bound` without what `between` allows on purpose
    inputs: Sequence[np.ndarray] = ()

    def assess(self, actual: np.ndarray, dtype: np.dtype) -> Assessment:
        with np.errstate(all="ignore"):
            if self.choices is not None:
                wrong = ~self.choices.accepts(actual)
                unjudged = np.count_nonzero(self.choices.accepts_any() & ~wrong)
                return Assessment(wrong, int(unjudged), np.inf if wrong.any() else 0.0)
            return self._assess(np.asarray(actual), np.dtype(dtype))

    def allowed(self, index: tuple, dtype: np.dtype) -> float:
        """The largest error that passes at one element."""
        if not self.bound[index] < np.inf:
            return np.inf
        with np.errstate(all="ignore"):
            centre = float(self.reference[index])
            low, high = self._limits(np.dtype(dtype), index)
            return float(np.fmax(np.fmax(high - centre, centre - low), 0))

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.asarray(self.reference, np.float64)

    def _limits(self, dtype: np.dtype, index: Any = ...) -> tuple[np.ndarray, np.ndarray]:
        if self.ends is not None:
            low, high = self.ends[0][index], self.ends[1][index]
        else:
            centre, radius = self._centre[index], 2 * self.bound[index]
            low, high = centre - radius, centre + radius
        if not is_float(dtype):
            return np.rint(low), np.rint(high)
        low, high = _rounded(low, dtype), _rounded(high, dtype)
        if dtype.itemsize == 1:  # a float8 overflow may saturate
            largest = format_of(dtype).largest
            return np.minimum(low, largest), np.maximum(high, -largest)
        return low, high

    def _assess(self, actual: np.ndarray, dtype: np.dtype) -> Assessment:
        centre, found = self._centre, actual.astype(np.float64)
        low, high = self._limits(dtype)
        right = (low <= found) & (found <= high)
        if not is_float(dtype) and not is_float(self.reference.dtype):
            # Beyond 2^53, float64 cannot tell neighbouring integers apart.
            right = np.where(self.bound == 0, actual == self.reference, right)
        if not right.all():
            may_be_nan = np.isnan(centre)
            if dtype.itemsize == 1 and is_float(dtype):
                may_be_nan = may_be_nan | np.isinf(low) | np.isinf(high)
            right = right | (may_be_nan & np.isnan(found)) | ~(self.bound < np.inf)

        error = found - centre
        share = error / (np.where(error > 0, high, low) - centre)
        share = np.abs(share)
        unjudged = self._too_wide(dtype)
        if unjudged is not None:
            unjudged = unjudged & right
            share = np.where(unjudged, 0, share)
        if not right.all():
            share = np.where(right | (share > 1), share, np.inf)
        used = float(np.fmax.reduce(share, axis=None, initial=0))
        count = 0 if unjudged is None else int(np.count_nonzero(unjudged))
        return Assessment(np.asarray(~right), count, min(used, 1.0) if right.all() else used)

    def _too_wide(self, dtype: np.dtype) -> np.ndarray | None:
        """Where the budget exceeds the output's own scale, so that lying inside proves nothing."""
        radius = 2 * (self.bound if self.imprecision is None else self.imprecision)
        size = np.abs(self._centre)
        wide = radius > size if dtype.kind != "b" else radius > 0
        wide = wide | ~(self.bound < np.inf)
        if not wide.any():
            return None
        if dtype.kind == "b":
            return wide
        scale = _root_mean_square(size[self.bound < np.inf])
        if not is_float(dtype):
            scale = max(scale, 1.0)
        wide = wide & ~(radius <= scale)
        around_zero = wide & (scale <= _ZERO * radius)
        if around_zero.any():
            given = max((_root_mean_square(x) for x in self.inputs if is_float(x.dtype)), default=0)
            wide = wide & ~(around_zero & (radius <= _SMALL * given))
        return wide | ~(self.bound < np.inf)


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
    return float(largest * np.sqrt(sizes.dot(sizes) / sizes.size))
