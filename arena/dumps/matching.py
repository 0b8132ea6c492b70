"""Comparing two dumps tensor by tensor."""

from collections.abc import Iterator

import numpy as np

from ..compare import largest_errors
from ..compare.closeness import default_tolerances
from ..compare.operands import compare_arrays
from ..compare.tolerance import tolerance_for
from ..errors import UsageError
from ..report.model import Accuracy, Coverage, Failure, Operand, Report
from .reading import Dump

Limits = tuple[float, float] | None  # (rtol, atol), or those of the dtype


def compare_dumps(actual: Dump, expected: Dump, limits: Limits) -> Iterator[Report]:
    """A report for each name. One that cannot be compared has the status "error"."""
    diverged = False
    for name, first, second in _pairs(actual, expected):
        report = Report("diff", op="diff", params={"tensor": repr(name)})
        try:
            if first is None or second is None:
                raise UsageError(
                    f"{name!r} is missing from {(actual if first is None else expected).path}"
                )
            a, e = actual.tensors[first](), expected.tensors[second]()
            if a.size == e.size and first in actual.shapeless:
                a = a.reshape(e.shape)
            elif a.size == e.size and second in expected.shapeless:
                e = e.reshape(a.shape)
            if a.shape != e.shape:
                shapes = f"{a.shape} in {actual.path}, but {e.shape} in {expected.path}"
                raise UsageError(f"{name!r} has shape {shapes}")
            _judge(report, name, a, e, limits, diagnose=not diverged)
            diverged |= not report.passed  # later layers only inherit the fault
        except UsageError as error:
            report.status, report.reason = "error", str(error)
        yield report


def _pairs(actual: Dump, expected: Dump) -> list[tuple[str, str | None, str | None]]:
    """Each name, with the key that it has on either side."""
    first, second = list(actual.tensors), list(expected.tensors)
    if len(first) == len(second) == 1 and "" in (*first, *second):
        return [(first[0] or second[0] or actual.path.name, first[0], second[0])]
    if actual.tensors.keys().isdisjoint(second):
        raise UsageError(f"no names match: {_contents(actual)}; {_contents(expected)}")
    return [
        (name, name if name in actual.tensors else None, name if name in expected.tensors else None)
        for name in expected.tensors | actual.tensors
    ]


def _contents(dump: Dump) -> str:
    names = [repr(name) if name else "an unnamed tensor" for name in dump.tensors]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return f"{dump.path} holds {', '.join(names[:3])}{more}"


def _judge(
    report: Report, name: str, a: np.ndarray, e: np.ndarray, limits: Limits, *, diagnose: bool
) -> None:
    try:
        defaults = default_tolerances(a.dtype.name, e.dtype.name)
    except UsageError as error:
        raise UsageError(f"{name!r}: {error}") from None
    rtol, atol = limits or defaults
    report.dtype = a.dtype.name
    report.coverage = Coverage(elements=a.size)
    report.accuracy = accuracy = Accuracy("stated", abs_error=atol, rel_error=rtol)
    tolerance = tolerance_for(atol, rtol, equal_nan=True)
    difference = compare_arrays(a, e, "cpu", tolerance, name)
    if difference:
        accuracy.max_abs, accuracy.max_ulp = difference.max_abs, difference.max_ulp
        operands = [Operand("A", a.shape, a.dtype.name), Operand("B", e.shape, e.dtype.name)]
        report.status = "failed"
        report.failure = Failure(
            "values", f"{name} differs.", operands=operands, differences=[difference]
        )
        if diagnose:
            from .patterns import find_pattern

            if pattern := find_pattern(name, a, e, tolerance):
                report.failure.cause, report.failure.diagnosis = pattern
    elif "c" not in (a.dtype.kind, e.dtype.kind):
        accuracy.max_abs, accuracy.max_ulp = largest_errors(a, e)
