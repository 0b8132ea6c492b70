"""The statistics of wrong elements: the one place where a `Difference` is made."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf, isfinite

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


class Sample:
    """Some wrong elements, measured. Errors are 0 where a value is not finite."""

    __slots__ = ("actual", "errors", "expected", "finite", "flat", "rank", "relative", "ulps")

    def __init__(self, flat: np.ndarray, actual: np.ndarray, expected: np.ndarray) -> None:
        self.flat, self.actual, self.expected = flat, actual, expected
        errors = Errors(actual, expected)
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

    def non_finite(self) -> int:
        return 0 if self.finite is None else self.flat.size - int(np.count_nonzero(self.finite))

    def histogram(self, weights: np.ndarray | None = None) -> np.ndarray:
        bins = _BIN_EDGES.searchsorted(self.ulps)
        if self.finite is not None:
            bins, weights = bins[self.finite], None if weights is None else weights[self.finite]
        return np.bincount(bins, weights)

    def difference(
        self, shape: tuple[int, ...], name: str, tolerance: Tolerance | None
    ) -> Difference:
        """The difference of a tensor in which just these elements are wrong."""
        worst, backwards = [], shape[::-1]
        for at in self.worst().tolist():
            flat, index = self.flat.item(at), []
            for length in backwards:
                index.append(flat % length)
                flat //= length
            # Unary plus turns a bool into an int.
            actual, expected = +self.actual.item(at), +self.expected.item(at)
            allowed = tolerance.allowed(expected) if tolerance and isfinite(expected) else None
            worst.append(Element(tuple(index[::-1]), actual, expected, allowed, {}))
        grid = grid_for(shape)
        relative = peak(self.relative)
        if relative != relative:  # a mask may blame a 0 that was expected
            relative = peak(np.nan_to_num(self.relative, posinf=inf))
        return Difference(
            name,
            shape,
            name_of(self.actual.dtype),
            self.flat.size,
            peak(self.errors),
            relative,
            peak(self.ulps),
            self.non_finite(),
            worst,
            grid.as_map(grid.count(self.flat)),
            self.histogram().tolist(),
        )


class Tally:
    """Gathers the wrong elements of a large tensor in bounded memory.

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
            return self._sample(self._added).difference(self.shape, name, tolerance)
        difference = self._digest().difference(self.shape, name, tolerance)
        difference.wrong, difference.non_finite = int(self.counts.sum()), self.non_finite
        difference.map = self.grid.as_map(self.counts)
        # Rounding the running total keeps the sum of estimated counts right.
        totals = [0, *map(round, self._histogram.cumsum().tolist())]
        difference.ulp_histogram = [b - a for a, b in pairwise(totals) if a < totals[-1]]
        return difference

    def _wait_for_more(self, count: int) -> None:
        self._waiting += count
        if self._waiting > SMALL:
            self._digest()

    def _sample(self, parts: Sequence[np.ndarray]) -> Sample:
        flat = np.concatenate(parts)
        flat.sort()
        return Sample(flat, *self.fetch(flat))

    def _digest(self) -> Sample:
        """Move what waits into the totals. Returns the elements that hold the records."""
        holders = []
        if self._added:
            sample = self._sample(self._added)
            self.counts += self.grid.count(sample.flat)
            self.non_finite += sample.non_finite()
            holders += self._absorb(sample, None)
        if self._kept:
            parts, weights = zip(*self._kept, strict=True)
            flat, inverse = np.unique(np.concatenate(parts), return_inverse=True)
            each = np.bincount(inverse, np.repeat(weights, [part.size for part in parts]))
            holders += self._absorb(Sample(flat, *self.fetch(flat)), each)
        flat = np.array(sorted(set(holders)))
        self._added, self._kept, self._waiting = [], [(flat, 0.0)], 0
        return self._sample([flat])

    def _absorb(self, sample: Sample, weights: np.ndarray | None) -> list[int]:
        histogram = sample.histogram(weights)
        self._histogram[: histogram.size] += histogram
        return sample.record_holders().tolist()
