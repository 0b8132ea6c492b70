"""`Arena`: runs one point of a case against a kernel on a place."""

import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from . import catalogue, places, registry, surroundings
from .case import TestCase
from .engine import performance
from .engine.subject import Options, Subject
from .engine.verdict import decide
from .errors import UsageError
from .kernels import Kernel
from .precision import Precision
from .report.model import Report
from .settings import for_dtype

_shared_options = lru_cache(maxsize=64, typed=True)(Options)  # by the points of a sweep


class Arena:
    """Further keywords: `effort`, `exhaustive`, `huge_offsets` and `protect_pages`."""

    def __init__(
        self,
        case: TestCase,
        place: str | places.Place,
        *,
        alias: str = "def",
        dtype: Any = "float32",
        seed: int | None = None,  # 0, unless --arena-seed says otherwise
        abs_error: float | None = None,
        rel_error: float | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(case, TestCase):
            hint = f"; make one with {case.__name__}(...)" if isinstance(case, type) else ""
            raise UsageError(f"Arena needs an instance of a TestCase, not {case!r:.60}{hint}")
        _check_complete(type(case))
        self.case = case
        self.settings = case.settings()
        options = (
            surroundings.current().defaults | options | ({} if seed is None else {"seed": seed})
        )
        options |= {"alias": alias, "dtype": dtype, "abs_error": abs_error, "rel_error": rel_error}
        try:
            self.options = _shared_options(**options)
        except TypeError:  # a value has no hash
            self.options = Options(**options)
        self.place = places.require(place)

    def test_precision(self, exclude_outs: Iterable[str] = ()) -> Report:
        """The report of a kernel that is right. Raises `PrecisionError` for one that is wrong."""
        __tracebackhide__ = True
        excluded = (exclude_outs,) if isinstance(exclude_outs, str) else tuple(exclude_outs)
        return decide(self.subject(excluded=excluded))

    def test_grad(self, delta: float | None = None, max_grad_delta: float | None = None) -> Report:
        """Check the operator's `_grad` kernel.

        With `delta`, against finite differences of the forward kernel; without, against the
        gradient of the baseline.
        """
        __tracebackhide__ = True
        from . import gradients

        return gradients.test_grad(self, delta, max_grad_delta)

    def test_performance(self, *, warmup: int = 5, repeats: int = 30) -> performance.Timing:
        __tracebackhide__ = True
        if warmup < 0 or repeats < 1:
            raise UsageError(
                f"warmup={warmup} must be at least 0, and repeats={repeats} at least 1"
            )
        return performance.measure(self.subject(), warmup, repeats)

    def find_kernel(self, suffix: str = "") -> Kernel:
        case, options = self.case, self.options
        op = catalogue.op_desc_of(case, options.dtype)
        kernel = registry.find(op.type + suffix, self.place, options.dtype, options.alias)
        if kernel.bundled and not case.is_bundled():
            catalogue.check_slots(op)
        return kernel

    def subject(self, kernel: Kernel | None = None, excluded: tuple[str, ...] = ()) -> Subject:
        kernel, options = kernel or self.find_kernel(), self.options
        stated = options.abs_error, options.rel_error
        limits = self.settings.abs_error, self.settings.rel_error
        if stated == (None, None) and limits != (None, None):
            stated = for_dtype(limits[0], options.dtype), for_dtype(limits[1], options.dtype)
        return Subject(
            self.case,
            self.settings,
            kernel,
            self.place,
            options,
            seed=options.seed << 32 | zlib.crc32(self.case.point_id().encode()),
            precision=_precision(kernel, options.dtype),
            tolerance=None if stated == (None, None) else (stated[0] or 0.0, stated[1] or 0.0),
            excluded=excluded,
        )


@lru_cache(maxsize=16)
def _check_complete(case: type[TestCase]) -> None:
    case.check_complete()


@lru_cache(maxsize=16)
def _precision(kernel: Kernel, dtype: str) -> Precision:
    return kernel.declared.precision(dtype)
