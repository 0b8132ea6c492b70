"""One thread's pass over the blocks of two large arrays."""

from functools import partial

import numpy as np

from .blocks import SMALL, Block, Walk
from .crowd import Crowds
from .measure import Errors, ulp_format
from .scratch import Scratch, borrow_scratch
from .screen import screen_for
from .tally import Tally
from .tolerance import Tolerance


class Scan:
    """Tallies what `tolerance` rejects or, without one, what the walk's third array marks."""

    def __init__(
        self, walk: Walk, dtype: np.dtype, tolerance: Tolerance | None, tally: Tally
    ) -> None:
        self.walk, self.dtype, self.tolerance, self.tally = walk, dtype, tolerance, tally
        actual, expected = walk.arrays[:2]
        self.crowds = Crowds(tally, ulp_format(actual.dtype, expected.dtype))
        self.screen = tolerance and screen_for(actual.dtype, expected.dtype, tolerance)
        self.unscreened = 0  # blocks for which the screen rests, having cleared too little
        self.axes = [walk.order.index(axis) for axis in range(actual.ndim)]

    def run(self, blocks: list[Block]) -> Tally:
        with borrow_scratch() as scratch:
            for block in blocks:
                self._block(block, scratch)
        return self.tally

    def _block(self, block: Block, scratch: Scratch) -> None:
        actual, expected = self.walk.pair(block, scratch)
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
            flat = self._flat(block, np.flatnonzero(suspects))
            if self.tolerance:
                self.tally.add_rejected(flat, self.tolerance)
            elif flat.size:
                self.tally.add(flat)
            return
        buffers = scratch.buffers(actual.shape, self.dtype)
        errors = Errors(actual, expected, buffers)
        if self.tolerance:
            wrong = self.tolerance.wrong(actual, expected, errors)
        else:
            wrong = np.not_equal(self.walk.arrays[2][block], False, buffers.wrong)
        if wrong is None:
            return
        if (count := int(np.count_nonzero(wrong))) <= SMALL:
            self.tally.add(self._flat(block, np.flatnonzero(wrong)))
            return
        mask = None if count == wrong.size else wrong.view(np.uint8).transpose(self.axes)
        self.tally.grid.add_block(self.tally.counts, [block[axis] for axis in self.axes], mask)
        self.crowds.add(errors, wrong, count, partial(self._flat, block))

    def _flat(self, block: Block, positions: np.ndarray) -> np.ndarray:
        """The tensor's flat indices for flat positions in a block."""
        at = np.unravel_index(positions, [piece.stop - piece.start for piece in block])
        index = [at[axis] + block[axis].start for axis in self.axes]
        return np.ravel_multi_index(index, self.tally.shape)
