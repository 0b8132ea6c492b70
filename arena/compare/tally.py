"""The statistics of wrong elements: the one place where a `Difference` is made."""

from collections.abc import Callable
from math import inf, isfinite

import numpy as np

from ..dtypes import name_of
from ..report.difference import Difference, Element
from .grid import grid_for
from .measure import DOUBLE, Errors, peak, ulp_format
from .tolerance import Tolerance

WORST = 5
Fetch = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # actual and expected at flat indices


class Sample:
    """Some wrong elements, measured. Errors are 0 where a value is not finite."""

    __slots__ = ("actual", "errors", "expected", "finite", "flat", "rank", "relative", "ulps")

    def __init__(self, flat: np.ndarray, actual: np.ndarray, expected: np.ndarray) -> None:
        self.flat, self.actual, self.expected = flat, actual, expected
        errors = Errors(actual, expected, DOUBLE)
        self.errors, self.rank, self.finite = errors.absolute, -errors.absolute, None
        self.relative = errors.relative()
        self.ulps = errors.ulps(ulp_format(actual.dtype, expected.dtype))
        if not errors.largest < inf:
            self.finite = errors.finite()
            self.rank[~self.finite] = -inf
            for values in (self.errors, self.relative, self.ulps):
                values[~self.finite] = 0

    def worst(self) -> np.ndarray:
        if self.rank.size <= 256:
            return self.rank.argsort(kind="stable")[:WORST]
        [leaders] = (self.rank <= np.partition(self.rank, WORST)[WORST]).nonzero()
        return leaders[self.rank[leaders].argsort(kind="stable")[:WORST]]

    def record_holders(self) -> np.ndarray:
        records = [values.argmax() for values in (self.errors, self.relative, self.ulps)]
        return self.flat[np.append(self.worst(), records)]

    def histogram(self, weights: np.ndarray | None = None) -> np.ndarray:
        bins = np.ceil(np.log2(np.minimum(np.maximum(self.ulps, 1.0), 2.0**64))).astype(np.intp)
        if self.finite is not None:
            bins, weights = bins[self.finite], None if weights is None else weights[self.finite]
        return np.bincount(bins, weights)

    def difference(
        self, shape: tuple[int, ...], name: str, tolerance: Tolerance | None
    ) -> Difference:
        """The difference of a tensor in which just these elements are wrong."""
        worst = []
        for at in self.worst().tolist():
            actual, expected = self.actual.item(at), self.expected.item(at)
            if isinstance(actual, bool) or isinstance(expected, bool):
                actual, expected = actual + 0, expected + 0
            allowed = tolerance.allowed(expected) if tolerance and isfinite(expected) else None
            worst.append(Element(_unravel(self.flat.item(at), shape), actual, expected, allowed))
        grid, count = grid_for(shape), self.flat.size
        relative = peak(self.relative)
        if relative != relative:  # a mask may blame a 0 that was expected
            relative = peak(np.nan_to_num(self.relative, posinf=inf))
        return Difference(
            name,
            shape,
            name_of(self.actual.dtype),
            count,
            peak(self.errors),
            relative,
            peak(self.ulps),
            0 if self.finite is None else count - int(np.count_nonzero(self.finite)),
            worst,
            grid.as_map(grid.count(self.flat)),
            self.histogram().tolist(),
        )


def _unravel(flat: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    index: tuple[int, ...] = ()
    for length in shape[::-1]:
        index = (flat % length, *index)
        flat //= length
    return index


class Tally:
    """Gathers the wrong elements of a large tensor in bounded memory.

    Whoever sees many at once adds to `counts` and `non_finite`, and passes only those that may be
    records, with a weighted sample for the histogram.
    """

    def __init__(self, shape: tuple[int, ...], fetch: Fetch) -> None:
        self.shape, self.fetch, self.grid = shape, fetch, grid_for(shape)
        self.counts = np.zeros(self.grid.size, np.int64)
        self.non_finite = 0
        self._histogram = np.zeros(65)
        self._kept: list[tuple[np.ndarray, float]] = []
        self._waiting = 0

    def add_all(self, flat: np.ndarray, non_finite: int) -> None:
        self.counts += self.grid.count(flat)
        self.non_finite += non_finite
        self.keep(flat, 1.0)

    def keep(self, flat: np.ndarray, weight: float = 0.0) -> None:
        """Remember wrong elements that stand for `weight` elements each in the histogram."""
        self._kept.append((flat, weight))
        self._waiting += flat.size
        if self._waiting > 4096:
            self._kept, self._waiting = [(self._measure().record_holders(), 0.0)], 0

    def merge(self, other: "Tally") -> None:
        self.counts += other.counts
        self.non_finite += other.non_finite
        self._histogram += other._histogram
        self._kept += other._kept

    def _measure(self) -> Sample:
        parts, weights = zip(*self._kept, strict=True)
        flat, inverse = np.unique(np.concatenate(parts), return_inverse=True)
        sample = Sample(flat, *self.fetch(flat))
        each = np.bincount(inverse, np.repeat(weights, [part.size for part in parts]))
        histogram = sample.histogram(each)
        self._histogram[: histogram.size] += histogram
        return sample

    def difference(self, name: str, tolerance: Tolerance | None) -> Difference | None:
        if not self._kept:
            return None
        difference = self._measure().difference(self.shape, name, tolerance)
        difference.wrong, difference.non_finite = int(self.counts.sum()), self.non_finite
        difference.map = self.grid.as_map(self.counts)
        # Rounding the running total keeps the sum of estimated counts right.
        counts = np.diff(np.rint(self._histogram.cumsum()), prepend=0).astype(int)
        difference.ulp_histogram = np.trim_zeros(counts, "b").tolist()
        return difference
