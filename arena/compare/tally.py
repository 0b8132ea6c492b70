"""The statistics of wrong elements: the one place where a `Difference` is made."""

from collections.abc import Callable
from itertools import pairwise
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from ..dtypes import name_of
from ..report.difference import Difference, Element
from .bits import peak
from .blocks import SMALL
from .grid import grid_for
from .measure import Errors, ulp_format
from .tolerance import Tolerance

WORST = 5
_BIN_EDGES = 2.0 ** np.arange(64)
Fetch = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # actual and expected at flat indices


class Totals(NamedTuple):
    wrong: int
    non_finite: int
    counts: np.ndarray  # in each cell of the grid
    histogram: list[int]


class Sample:
    """Some wrong elements, measured. Errors are 0 where a value is not finite."""

    __slots__ = ("actual", "errors", "expected", "finite", "flat", "rank", "relative", "ulps")

    def __init__(
        self,
        flat: np.ndarray,
        actual: np.ndarray,
        expected: np.ndarray,
        errors: Errors | None = None,
    ) -> None:
        self.flat, self.actual, self.expected = flat, actual, expected
        errors = errors or Errors(actual, expected)
        self.errors, self.rank, self.finite = errors.absolute, -errors.absolute, None
        self.relative = errors.relative()
        self.ulps = errors.ulps(ulp_format(actual.dtype, expected.dtype))
        if not errors.largest < inf:
            self.finite = errors.finite()
            others = ~self.finite
            self.rank[others] = -inf
            for values in (self.errors, self.relative, self.ulps):
                values[others] = 0

    def worst(self) -> np.ndarray:
        if self.rank.size <= 256:
            return self.rank.argsort(kind="stable")[:WORST]
        [leaders] = (self.rank <= np.partition(self.rank, WORST)[WORST]).nonzero()
        return leaders[self.rank[leaders].argsort(kind="stable")[:WORST]]

    def record_holders(self) -> np.ndarray:
        records = [values.argmax() for values in (self.errors, self.relative, self.ulps)]
        return self.flat[sorted({*self.worst().tolist(), *records})]

    def histogram(self, weights: np.ndarray | None = None) -> np.ndarray:
        bins = _BIN_EDGES.searchsorted(self.ulps)
        if self.finite is not None:
            bins, weights = bins[self.finite], None if weights is None else weights[self.finite]
        return np.bincount(bins, weights)

    def difference(
        self,
        shape: tuple[int, ...],
        name: str,
        tolerance: Tolerance | None,
        totals: Totals | None = None,
    ) -> Difference:
        """The difference of a tensor. Without `totals`, just these elements are wrong."""
        worst, backwards, grid = [], shape[::-1], grid_for(shape)
        for at in self.worst().tolist():
            flat, index = self.flat.item(at), []
            for length in backwards:
                index.append(flat % length)
                flat //= length
            # Unary plus turns a bool into an int.
            actual, expected = +self.actual.item(at), +self.expected.item(at)
            allowed = tolerance.allowed(expected) if tolerance and isfinite(expected) else None
            worst.append(Element(tuple(index[::-1]), actual, expected, allowed, {}))
        relative = peak(self.relative)
        if relative != relative:  # a mask may blame a 0 that was expected
            relative = peak(np.nan_to_num(self.relative, posinf=inf))
        if totals:
            wrong, non_finite, counts, histogram = totals
        else:
            counts, histogram = grid.count(self.flat), self.histogram().tolist()
            wrong, non_finite = self.flat.size, self.flat.size - sum(histogram)
        return Difference(
            name,
            shape,
            name_of(self.actual.dtype),
            wrong,
            peak(self.errors),
            relative,
            peak(self.ulps),
            non_finite,
            worst,
            grid.as_map(counts),
            histogram,
        )


class Tally:
    """Gathers the wrong elements of a large tensor in bounded memory, each at most once.

    A few are added one by one. Whoever sees a crowd counts it in `counts` and `non_finite`, and
    keeps only those that may be records, with a weighted sample for the histogram.
    """

    def __init__(self, shape: tuple[int, ...], fetch: Fetch) -> None:
        self.shape, self.fetch, self.grid = shape, fetch, grid_for(shape)
        self.counts = np.zeros(self.grid.size, np.int64)
        self.non_finite = 0
        self._histogram = np.zeros(_BIN_EDGES.size + 1)
        self._added: list[np.ndarray] = []
        self._kept: list[tuple[np.ndarray, float]] = []
        self._waiting = 0

    def add(self, flat: np.ndarray) -> None:
        self._added.append(flat)
        self._wait_for_more(flat.size)

    def add_rejected(self, suspects: np.ndarray, tolerance: Tolerance) -> None:
        if suspects.size and (wrong := tolerance.wrong_among(*self.fetch(suspects))) is not None:
            self.add(suspects[wrong])

    def keep(self, flat: np.ndarray, weight: float = 0.0) -> None:
        """Remember counted elements that stand for `weight` elements each in the histogram."""
        self._kept.append((flat, weight))
        self._wait_for_more(flat.size)

    def merge(self, other: "Tally") -> None:
        self.counts += other.counts
        self.non_finite += other.non_finite
        self._histogram += other._histogram
        self._added += other._added
        self._kept += other._kept

    def difference(self, name: str, tolerance: Tolerance | None) -> Difference | None:
        if not self._kept:
            if not self._added:
                return None
            flat = np.concatenate(self._added)
            flat.sort()
            return Sample(flat, *self.fetch(flat)).difference(self.shape, name, tolerance)
        sample = self._digest()
        # Rounding the running total keeps the sum of estimated counts right.
        running = [0, *self._histogram.cumsum().round().astype(np.int64).tolist()]
        histogram = [b - a for a, b in pairwise(running[: running.index(running[-1]) + 1])]
        totals = Totals(int(self.counts.sum()), self.non_finite, self.counts, histogram)
        return sample.difference(self.shape, name, tolerance, totals)

    def _wait_for_more(self, count: int) -> None:
        self._waiting += count
        if self._waiting > SMALL:
            self._kept = [(self._digest().record_holders(), 0.0)]
            self._added, self._waiting = [], 0

    def _digest(self) -> Sample:
        """Count what waits into the totals, and return it measured."""
        parts, weights = zip(*((flat, 1.0) for flat in self._added), *self._kept, strict=True)
        flat = np.concatenate(parts)
        order = flat.argsort(kind="stable")  # of equal errors, the first are shown
        ordered = flat[order]
        sample = Sample(ordered, *self.fetch(ordered))
        if added := sum(part.size for part in self._added):
            self.counts += self.grid.count(flat[:added])
            if sample.finite is not None:
                self.non_finite += added - int(np.count_nonzero(sample.finite[order < added]))
        histogram = sample.histogram(np.array(weights).repeat([part.size for part in parts])[order])
        self._histogram[: histogram.size] += histogram
        return sample
