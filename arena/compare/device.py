"""Comparing torch tensors where they live. Only doubtful and worst elements reach the host."""

from functools import cache
from math import inf
from typing import Any

import numpy as np
import torch

from ..arrays import to_numpy
from ..dtypes import resolve
from ..report.difference import Difference
from .bits import SINGLE
from .blocks import SMALL, cut
from .measure import ulp_format
from .crowd import scattered
from .tally import WORST, Tally
from .tolerance import Tolerance

CHUNK = 2**24
_FUSED_FROM = 2**22  # below this, compiling the fused screen costs more than it saves
_FUSED_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_DOUBT = 2.0**-20  # far more than the roundings of an error and its allowance


@cache
def _fused_screen() -> Any:
    """One pass that marks what may be wrong, where torch's own operators would need six."""
    code = """template <typename T> T suspect(T a, T e, T atol, T rtol) {
        return a == e || ::fabs(a - e) < atol + rtol * ::fabs(e) ? T(0) : T(1); }"""
    return torch.cuda.jiterator._create_jit_fn(code, atol=0.0, rtol=0.0)


@np.errstate(all="ignore")
@torch.no_grad()
def compare_on_device(
    actual: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance, name: str
) -> Difference | None:
    """As `compare`, for tensors of rank 1 or more on one device."""
    scan = _DeviceScan(actual, expected, tolerance)
    for block in cut(actual.shape, CHUNK):
        offset = np.ravel_multi_index([piece.start for piece in block], actual.shape)
        scan.chunk(actual[block], expected[block], int(offset))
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
        self.fused = (
            actual.is_cuda
            and actual.numel() >= _FUSED_FROM
            and self.same_dtype
            and actual.dtype in _FUSED_DTYPES
            and (single or actual.dtype == torch.float64)
        )

    def suspects(self, actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
        atol, rtol = self.tolerance.atol * (1 - _DOUBT), self.tolerance.rtol * (1 - _DOUBT)
        return _fused_screen()(actual, expected, atol=atol, rtol=rtol)

    def chunk(self, actual: torch.Tensor, expected: torch.Tensor, offset: int) -> None:
        if self.fused and not self.suspects(actual, expected).amax():
            return
        equal_bits = self.long and self.same_dtype
        if equal_bits and torch.equal(actual.view(torch.int64), expected.view(torch.int64)):
            return
        a, e = actual.to(self.dtype).reshape(-1), expected.to(self.dtype).reshape(-1)
        error = (a - e).abs_()
        finite = a.isfinite() & e.isfinite()
        wrong = self._wrong(a, e, error, finite, offset)
        count = int(wrong.count_nonzero())
        if count > SMALL:
            self._add_many(e, error, wrong, finite, offset)
        elif count:
            self.tally.add(to_numpy(wrong.nonzero()[:, 0]) + offset)

    def _wrong(self, a: Any, e: Any, error: Any, finite: Any, offset: int) -> torch.Tensor:
        tolerance = self.tolerance
        same = a == e
        if tolerance.equal_nan:
            same |= a.isnan() & e.isnan()
        allowed = e.abs().mul_(tolerance.rtol).add_(tolerance.atol).mul_(1 - _DOUBT)
        tiny = torch.finfo(self.dtype).tiny
        suspect = ~(same | (error < allowed.sub_(tiny)))
        beyond = error > allowed.add_(3 * tiny).mul_(1 + 2 * _DOUBT)
        wrong = suspect & (beyond | ~finite)
        doubtful = suspect ^ wrong
        if self.long:
            doubtful |= torch.maximum(a.abs(), e.abs()) >= 2.0**53
        for at in doubtful.nonzero()[:, 0].split(2**16):
            if at.numel():
                verdict = tolerance.wrong_among(*self.tally.fetch(to_numpy(at) + offset))
                wrong[at] = False if verdict is None else torch.from_numpy(verdict).to(at.device)
        return wrong

    def _add_many(self, e: Any, error: Any, wrong: Any, finite: Any, offset: int) -> None:
        tally = self.tally
        for part in wrong.nonzero()[:, 0].split(CHUNK // 4):
            cells = tally.grid.cell_of(part + offset)
            tally.counts += to_numpy(cells.bincount(minlength=tally.grid.size))
        others = (wrong & ~finite).nonzero()[:, 0]
        if others.numel():
            tally.non_finite += others.numel()
            tally.keep(to_numpy(others[:WORST]) + offset)
        del part, others
        wrong &= finite
        positions = wrong.nonzero()[:, 0]
        if not (count := positions.numel()):
            return
        picks = torch.from_numpy(scattered(count))
        tally.keep(to_numpy(positions[picks.to(e.device)]) + offset, count / picks.numel())
        del positions
        error.masked_fill_(~wrong, -inf)
        records = [error.topk(min(WORST, count)).indices]
        # In logarithms, so that no quotient overflows.
        error.log2_().nan_to_num_(nan=-inf, neginf=-inf)
        size = e.abs().log2_()
        records.append((error - size).nan_to_num_(nan=-inf).argmax()[None])
        if self.form:
            power = e.abs().clamp_(min=self.form.smallest_normal).frexp().exponent
            records.append((error - power).argmax()[None])
        found = torch.cat(records)
        tally.keep(to_numpy(found[wrong[found]]) + offset)
