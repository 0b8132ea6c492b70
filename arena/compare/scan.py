"""One thread's pass over the blocks of two large arrays."""

from functools import cache
from math import inf

import numpy as np

from .blocks import SMALL, Block, Scratch, Walk, borrow_scratch
from .measure import Errors, ulp_format
from .screen import Screen
from .tally import WORST, Tally
from .tolerance import Tolerance

SAMPLE = 128  # elements of a crowded block that go into the histogram


@cache
def scattered() -> np.ndarray:
    # Multiples of the golden ratio fall in step with no tile size.
    return np.arange(SAMPLE) * 0.6180339887498949 % 1


class Scan:
    """Tallies what `tolerance` rejects or, without one, what the walk's third array marks."""

    def __init__(
        self, walk: Walk, dtype: np.dtype, tolerance: Tolerance | None, tally: Tally
    ) -> None:
        self.walk, self.dtype, self.tolerance, self.tally = walk, dtype, tolerance, tally
        actual, expected = walk.arrays[:2]
        self.form = ulp_format(actual.dtype, expected.dtype)
        self.screen = None
        if tolerance and Screen.suits(actual.dtype, expected.dtype):
            self.screen = Screen(actual.dtype, tolerance)
        self.unscreened = 0  # blocks for which the screen rests, having cleared too little
        self.axes = sorted(range(actual.ndim), key=walk.order.__getitem__)
        self.leaders = [-1.0] * WORST  # the largest absolute errors so far, descending
        self.relative = self.ulps = -1.0
        self.non_finite_kept = 0

    def run(self, blocks: list[Block]) -> Tally:
        with borrow_scratch() as scratch:
            for block in blocks:
                self._block(block, scratch)
        return self.tally

    def _block(self, block: Block, scratch: Scratch) -> None:
        actual, expected = self.walk.arrays[0][block], self.walk.arrays[1][block]
        suspects = None
        if self.tolerance is None:
            suspects = self.walk.arrays[2][block]
        elif self.unscreened:
            self.unscreened -= 1
        elif self.screen:
            if (suspects := self.screen.suspects(actual, expected, scratch)) is None:
                return
            self.unscreened = 7
        if suspects is not None and np.count_nonzero(suspects) <= SMALL:
            self.unscreened = 0
            self._add_few(block, np.flatnonzero(suspects), self.tolerance)
            return
        buffers = scratch.buffers(actual.shape, self.dtype)
        errors = Errors(actual, expected, self.dtype, buffers)
        if self.tolerance:
            wrong = self.tolerance.wrong(actual, expected, errors)
        else:
            wrong = np.not_equal(self.walk.arrays[2][block], False, buffers.wrong)
        if wrong is None:
            return
        if (count := int(np.count_nonzero(wrong))) <= SMALL:
            self._add_few(block, np.flatnonzero(wrong), None)
        else:
            self._add_many(block, errors, wrong, count)

    def _flat(self, block: Block, positions: np.ndarray) -> np.ndarray:
        """The tensor's flat indices for flat positions in a block."""
        at = np.unravel_index(positions, [piece.stop - piece.start for piece in block])
        index = [at[axis] + block[axis].start for axis in self.axes]
        return np.ravel_multi_index(index, self.tally.shape)

    def _add_few(self, block: Block, positions: np.ndarray, judge: Tolerance | None) -> None:
        if not positions.size:
            return
        flat = self._flat(block, positions)
        if judge:
            if (wrong := judge.wrong_among(*self.tally.fetch(flat))) is None:
                return
            flat = flat[wrong]
        self.tally.add(flat)

    def _add_many(self, block: Block, errors: Errors, wrong: np.ndarray, count: int) -> None:
        tally = self.tally
        tally.grid.add_mask(tally.counts, wrong.transpose(self.axes), [block[a] for a in self.axes])
        if not errors.largest < inf:
            finite = errors.finite()
            others = wrong & ~finite
            tally.non_finite += (other_count := int(np.count_nonzero(others)))
            if other_count and self.non_finite_kept < WORST:
                tally.keep(self._flat(block, np.flatnonzero(others)[:WORST]))
                self.non_finite_kept += other_count
            if not (count := count - other_count):
                return
            wrong &= finite
        marks = wrong.reshape(-1)
        sample = (scattered() * marks.size).astype(np.intp)
        if count < marks.size // 4 or not (sample := sample[marks[sample]]).size:
            sample = np.flatnonzero(marks)[np.unique((scattered() * count).astype(np.intp))]
        flat = self._flat(block, np.append(sample, self._records(errors, marks)).astype(np.intp))
        tally.keep(flat[: sample.size], count / sample.size)
        tally.keep(flat[sample.size :])

    def _records(self, errors: Errors, wrong: np.ndarray) -> list[int]:
        """Positions that may hold the largest relative, ULP or absolute errors."""
        records = []
        relative = inf
        if self.relative < inf:
            quotients = errors.relative()
            at, relative = _largest_wrong(quotients, wrong)
            if relative > self.relative:
                records.append(at)
                # A quotient that merely overflowed must not end the search.
                self.relative = min(relative, 1e38) if errors.expected.item(at) else relative
            if (
                self.form
                and 0 < relative < 1e30
                and (rivals := self._rivals(errors, quotients, at))
            ):
                records, relative = records + rivals, 0.0
        # A step is more than 2^-digits of its number, which caps the block's ULP errors.
        if self.form and not 0 <= relative * 2.0**self.form.digits <= max(self.ulps, 0):
            at, ulps = _largest_wrong(errors.ulps(self.form), wrong)
            if ulps == inf:
                records.append(_largest_wrong(errors.ulp_order(self.form), wrong)[0])
            elif ulps > self.ulps:
                records.append(at)
                self.ulps = ulps
        records = [at for at in records if wrong[at]]
        largest = errors.largest
        while not largest <= self.leaders[-1]:
            at, largest = _largest_wrong(errors.absolute, wrong)
            if largest > self.leaders[-1]:
                self.leaders = sorted([*self.leaders, largest], reverse=True)[:WORST]
                errors.absolute.flat[at] = -1
                records.append(at)
        return records

    def _rivals(self, errors: Errors, quotients: np.ndarray, at: int) -> list[int]:
        """If they are few, the positions whose ULP error may top that of the largest quotient."""
        assert self.form
        size = max(abs(errors.expected.item(at)), self.form.smallest_normal)
        least = errors.absolute.item(at) / size * 0.499
        least = max(least, 0.999 * self.ulps * 2.0**-self.form.digits)
        marks = np.greater_equal(quotients, least, errors.buffers.flags)
        if np.count_nonzero(marks) > SAMPLE:
            return []
        self.ulps = max(self.ulps, least * 2.0**self.form.digits)
        return [at, *np.flatnonzero(marks).tolist()]


def _largest_wrong(values: np.ndarray, wrong: np.ndarray) -> tuple[int, float]:
    """The position and value of the largest of the wrong elements; -1 if none has a value."""
    values = values.reshape(-1)
    at = int(values.argmax())
    if not (wrong[at] and values[at] >= 0):
        np.copyto(values, -1, where=~(wrong & (values >= 0)))
        at = int(values.argmax())
    return at, values.item(at)
