"""Comparing torch tensors where they live. Only doubtful and worst elements reach the host."""

from functools import cache
from math import inf, log2, prod
from typing import Any

import numpy as np
import torch

from ..arrays import to_numpy
from ..dtypes import resolve
from ..report.difference import Difference
from .bits import SINGLE
from .blocks import SMALL, Block, cut
from .crowd import keep, sample_of
from .grid import segment_sums
from .measure import ulp_format
from .tally import WORST, Tally
from .tolerance import MARGIN, Tolerance

CHUNK = 2**24
_PART = 4096
_COPY_UP_TO = 2**16
_FUSED_FROM = 2**22  # below this, compiling the fused screen costs more than it saves
_FUSED_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


@cache
def _fused_screen() -> Any:
    """One pass that marks what may be wrong, where torch's own operators would need six."""
    code = """template <typename T> T suspect(T a, T e, T atol, T rtol) {
        return a == e || ::fabs(a - e) < atol + rtol * ::fabs(e) ? T(0) : T(1); }"""
    return torch.cuda.jiterator._create_jit_fn(code, atol=0.0, rtol=0.0)


def _can_fuse(actual: torch.Tensor, single: bool) -> bool:
    is_exact = single or actual.dtype == torch.float64  # the screen widens no further
    is_worth_it = actual.is_cuda and actual.numel() >= _FUSED_FROM
    return is_exact and is_worth_it and actual.dtype in _FUSED_DTYPES


@np.errstate(all="ignore")
@torch.no_grad()
def compare_on_device(
    actual: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance, name: str
) -> Difference | None:
    """As `compare`, for tensors of rank 1 or more on one device."""
    scan = _DeviceScan(actual, expected, tolerance)
    for block in cut(actual.shape, CHUNK):
        scan.chunk(actual[block], expected[block], block)
    return scan.tally.difference(name, tolerance)


def _gather(actual: torch.Tensor, expected: torch.Tensor, flat: np.ndarray) -> Any:
    at = tuple(torch.from_numpy(np.stack(np.unravel_index(flat, actual.shape))).to(actual.device))
    # torch cannot index every dtype, but it can index the bits.
    bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    return tuple(
        to_numpy(tensor.view(bits[tensor.element_size()])[at]).view(resolve(tensor.dtype))
        for tensor in (actual, expected)
    )


class _DeviceScan:
    def __init__(self, actual: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.tally = Tally(tuple(actual.shape), lambda flat: _gather(actual, expected, flat))
        dtypes = resolve(actual.dtype), resolve(expected.dtype)
        self.form = ulp_format(*dtypes)
        single = tolerance.working_dtype(*dtypes) == SINGLE
        self.dtype = torch.float32 if single else torch.float64
        self.long = any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes)
        self.same_dtype = actual.dtype == expected.dtype
        self.is_crowded = False  # the last chunk was, so the screen would clear little
        self.fused = self.same_dtype and _can_fuse(actual, single)

    def suspects(self, actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
        atol, rtol = self.tolerance.atol * (1 - MARGIN), self.tolerance.rtol * (1 - MARGIN)
        return _fused_screen()(actual, expected, atol=atol, rtol=rtol)

    def chunk(self, actual: torch.Tensor, expected: torch.Tensor, block: Block) -> None:
        offset = int(np.ravel_multi_index([piece.start for piece in block], self.tally.shape))
        if self.fused and not self.is_crowded:
            if not (suspects := self.suspects(actual, expected)).amax():
                return
            if int(suspects.count_nonzero()) <= SMALL:
                flat = to_numpy(suspects.reshape(-1).nonzero()[:, 0]) + offset
                self.tally.add_rejected(flat, self.tolerance)
                return
            del suspects
        equal_bits = self.long and self.same_dtype
        if equal_bits and torch.equal(actual.view(torch.int64), expected.view(torch.int64)):
            return
        a, e = actual.to(self.dtype).reshape(-1), expected.to(self.dtype).reshape(-1)
        error, size = (a - e).abs_(), e.abs()
        finite = None if error.amax() < inf else a.isfinite() & e.isfinite()
        wrong = self._wrong(a, e, error, size, finite, offset)
        del a, e
        count = int(wrong.count_nonzero())
        self.is_crowded = count > SMALL
        if self.is_crowded:
            mask = None if count == wrong.numel() else wrong.view(torch.uint8)
            self.tally.grid.add_block(self.tally.counts, block, mask, _segment_sums)
            self._add_crowd(error, size, wrong, count, finite, offset)
        elif count:
            self.tally.add(to_numpy(wrong.nonzero()[:, 0]) + offset)

    def _wrong(self, a: Any, e: Any, error: Any, size: Any, finite: Any, offset: int) -> Any:
        """The mask of wrong elements. `finite` is None if all values and errors are."""
        tolerance, tiny = self.tolerance, torch.finfo(self.dtype).tiny

        def allowed(share: float, extra: float) -> torch.Tensor:
            return (size * (tolerance.rtol * share)).add_(tolerance.atol * share + extra)

        wrong = error > allowed(1 + MARGIN, 2 * tiny)
        if finite is None and not self.long and wrong.all():
            return wrong
        doubtful = (error >= allowed(1 - MARGIN, -tiny)) & (a != e)
        if finite is not None:
            same = a == e
            if tolerance.equal_nan:
                same |= a.isnan() & e.isnan()
            wrong = torch.where(finite, wrong & error.isfinite(), ~same)
            doubtful &= finite
        doubtful &= ~wrong
        if self.long:
            doubtful |= torch.maximum(a.abs(), size) >= 2.0**53
        for at in doubtful.nonzero()[:, 0].split(2**16):
            if at.numel():
                verdict = tolerance.wrong_among(*self.tally.fetch(to_numpy(at) + offset))
                wrong[at] = False if verdict is None else torch.from_numpy(verdict).to(at.device)
        return wrong

    def _add_crowd(
        self, error: Any, size: Any, wrong: Any, count: int, finite: Any, offset: int
    ) -> None:
        if finite is not None:
            others = (wrong & ~finite).nonzero()[:, 0]
            if others.numel():
                self.tally.non_finite += others.numel()
                self.tally.keep(to_numpy(others[:WORST]) + offset)
            if not (count := count - others.numel()):
                return
            del others
            wrong &= finite
        if count < wrong.numel():
            error.masked_fill_(~wrong, 0)
        records = [_leaders(error)]
        # In logarithms, so that no quotient overflows.
        error.log2_()
        if finite is not None:  # a difference that overflowed is below twice the largest number
            error.clamp_(max=log2(torch.finfo(self.dtype).max) + 1)
        if self.form:
            power = size.clamp(min=self.form.smallest_normal).frexp().exponent
            records.append((error - power).argmax()[None])
        records.append(error.sub_(size.log2_()).nan_to_num_(nan=-inf).argmax()[None])
        found = torch.cat(records)
        found = found[wrong[found]].tolist()
        keep(self.tally, sample_of(wrong, count), count, found, lambda at: at + offset)


def _leaders(values: torch.Tensor) -> torch.Tensor:
    """The positions of the largest values. `topk` makes many passes, so it sees just five parts."""
    parts = values.numel() // _PART
    tops = values[: parts * _PART].view(parts, _PART).amax(1)
    starts = tops.topk(min(WORST, parts)).indices * _PART
    rest = torch.arange(parts * _PART, values.numel(), device=values.device)
    at = torch.cat([(starts[:, None] + torch.arange(_PART, device=values.device)).ravel(), rest])
    return at[values[at].topk(min(WORST, at.numel())).indices]


def _segment_sums(sums: Any, axis: int, starts: list[int], dtype: np.dtype) -> Any:
    """On the device, until copying costs less than a launch for each segment."""
    if prod(sums.shape) <= _COPY_UP_TO:
        return segment_sums(to_numpy(sums).astype(np.int64), axis, starts, np.dtype(np.int64))
    parts = sums.tensor_split(starts[1:], axis)
    return torch.cat([part.sum(axis, keepdim=True, dtype=torch.int32) for part in parts], axis)
