"""Tallying a block with too many wrong elements to measure each: only records and a sample are."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np

from ..arrays import to_numpy
from ..dtypes import FloatFormat
from .bits import BITS
from .measure import Errors
from .tally import WORST, Tally

SAMPLE = 128  # elements of a crowded block that go into the histogram
_PART = 4096  # elements searched again for each further record
_SPARSE = 64  # with fewer than one wrong in this many, listing them is cheaper than hitting them
FlatOf = Callable[[np.ndarray], np.ndarray]  # from positions in a block to those in the tensor


@lru_cache(maxsize=16)
def _scattered(length: int, count: int) -> np.ndarray:
    """Up to `count` positions below `length`, which fall in step with no tile size."""
    return np.unique((np.arange(count) * 0.6180339887498949 % 1 * length).astype(np.intp))


class Crowds:
    """The records of one scan. A block is searched only for what could beat them."""

    def __init__(self, tally: Tally, form: FloatFormat | None) -> None:
        self.tally, self.form = tally, form
        self.leaders = [-1.0] * WORST  # the largest absolute errors, descending
        self.relative = self.ulps = -1.0
        self.non_finite_kept = 0

    def add(self, errors: Errors, wrong: np.ndarray, count: int, flat_of: FlatOf) -> None:
        """Tally a block, and spoil its buffers."""
        wrong = wrong.reshape(-1)
        if not errors.largest < inf:
            others = np.greater(wrong, errors.finite().reshape(-1))
            self.tally.non_finite += (other_count := int(np.count_nonzero(others)))
            if other_count and self.non_finite_kept < WORST:
                self.tally.keep(flat_of(_first(others, min(WORST, other_count))))
                self.non_finite_kept += other_count
            if not (count := count - other_count):
                return
            wrong &= errors.finite().reshape(-1)
        records = self._relative_records(errors, wrong) + self._absolute_records(errors, wrong)
        keep(self.tally, sample_of(wrong, count), count, records, flat_of)

    def _absolute_records(self, errors: Errors, wrong: np.ndarray) -> list[int]:
        records = []
        if not errors.largest <= self.leaders[-1]:
            for at, error in _descending(errors.absolute, wrong):
                if error <= self.leaders[-1]:
                    break
                self.leaders = sorted([*self.leaders, error], reverse=True)[:WORST]
                records.append(at)
        return records

    def _relative_records(self, errors: Errors, wrong: np.ndarray) -> list[int]:
        """Positions that may hold the largest relative error or the largest in ULP."""
        if self.relative == inf:
            return self._ulp_records(errors, wrong)
        descending = _descending(quotients := errors.relative(), wrong)
        at, relative = next(descending, (-1, 0.0))
        if not relative:
            return self._ulp_records(errors, wrong)  # the quotients may have underflowed
        expected, records = errors.expected.item(at), []
        if relative == inf and expected:
            # This quotient merely overflowed. It must neither hide a true one nor end the search.
            true = wrong & ((errors.expected == 0) & (errors.absolute > 0)).reshape(-1)
            records += [int(true.argmax())] if true.any() else []
        if relative > self.relative:
            self.relative = min(relative, 1e38) if expected else relative
            records.append(at)
        if not self.form:
            return records
        if relative >= 1e30:
            return records + self._ulp_records(errors, wrong)
        # n ULP are a relative error of more than n / 2^digits, and at most twice that. So only
        # quotients of `least` or more can hold the record in ULP, and those are often few.
        scale = 2.0**self.form.digits
        least = errors.absolute.item(at) / max(abs(expected), self.form.smallest_normal) / 2
        least = 0.999 * max(least, self.ulps / scale)
        if relative < least:
            return records
        rivals = []
        if next(descending, (-1, 0.0))[1] >= least:
            marks = np.greater_equal(quotients, least, errors.buffers.flags).reshape(-1)
            if np.count_nonzero(marks) > SAMPLE:
                return records + self._ulp_records(errors, wrong)
            rivals = [position for position in np.flatnonzero(marks).tolist() if wrong[position]]
        self.ulps = max(self.ulps, least * scale)
        return [at, *rivals]

    def _ulp_records(self, errors: Errors, wrong: np.ndarray) -> list[int]:
        if not self.form:
            return []
        at, ulps = next(_descending(errors.ulps(self.form), wrong), (-1, 0.0))
        if ulps == inf:
            order = errors.ulp_order(self.form).reshape(-1)
            return [int(np.where(wrong, order, np.iinfo(order.dtype).min).argmax())]
        if ulps <= max(self.ulps, 0):
            return []
        self.ulps = ulps
        return [at]


def _first(marks: np.ndarray, count: int) -> np.ndarray:
    positions = [-1]
    for _ in range(count):
        positions.append(positions[-1] + 1 + int(marks[positions[-1] + 1 :].argmax()))
    return np.array(positions[1:])


def sample_of(wrong: Any, count: int) -> np.ndarray:
    """About `SAMPLE` of the `count` positions that a NumPy or torch mask marks."""
    share = len(wrong) // count
    if share <= _SPARSE and count > SAMPLE:
        tries = _scattered(len(wrong), SAMPLE << share.bit_length() - 1)
        hits = tries if count == len(wrong) else tries[to_numpy(wrong[tries])]
        if hits.size >= SAMPLE // 4:
            return hits
    every = np.flatnonzero(wrong) if isinstance(wrong, np.ndarray) else wrong.nonzero()[:, 0]
    return to_numpy(every[_scattered(count, SAMPLE)])


def keep(tally: Tally, sample: np.ndarray, count: int, records: list[int], flat_of: FlatOf) -> None:
    """Hand over a block's sample of `count` elements, and its records."""
    unsampled = np.fromiter(set(records).difference(sample.tolist()), np.intp)
    flat = flat_of(np.concatenate([sample, unsampled]))
    tally.keep(flat[: sample.size], count / sample.size)
    tally.keep(flat[sample.size :])


def _descending(values: np.ndarray, wrong: np.ndarray) -> Iterator[tuple[int, float]]:
    """The positions and values of wrong elements, from the largest down to the last above 0.

    It overwrites `values`, none of which may be negative.
    """
    values = values.reshape(-1)
    bits = values.view(BITS[values.itemsize])  # ordered as the values are, and quicker to search
    starts = np.arange(0, bits.size, _PART)
    tops = np.maximum.reduceat(bits, starts)
    while tops.item(turn := tops.argmax()) > 0:
        part = bits[(start := starts.item(turn)) : start + _PART]
        at = start + int(part.argmax())
        if wrong.item(at) and (value := values.item(at)) > 0:
            yield at, value
            bits[at] = 0
            tops[turn] = part[part.argmax()]
        else:
            # A masked assignment would mispredict a branch for every other element.
            bits *= wrong & (values > 0) if wrong.item(at) else wrong
            tops = np.maximum.reduceat(bits, starts)
