"""`assert_close`, with the meaning and defaults of `torch.testing.assert_close`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import isfinite
from typing import Any, Never

import numpy as np

from ..dtypes import DTYPES
from ..errors import PrecisionError, UsageError, unknown
from ..report.difference import Difference
from ..report.model import Accuracy, Failure, FailureKind, Report
from . import operands
from .operands import device_of, dtype_of, is_array
from .tolerance import exceeds, tolerance_for

# (rtol, atol); every other dtype must match exactly.
_DEFAULTS = dict.fromkeys([*DTYPES], (0.0, 0.0))
_DEFAULTS |= dict.fromkeys(["float16", "complex32"], (1e-3, 1e-5))
_DEFAULTS |= dict.fromkeys(["float32", "complex64", "qint8", "quint8", "qint32"], (1.3e-6, 1e-5))
_DEFAULTS |= dict.fromkeys(["float64", "complex128"], (1e-7, 1e-7))
_DEFAULTS["bfloat16"] = (1.6e-2, 1e-5)

_NUMBERS = (int, float, complex, np.number, np.bool_)


@cache
def default_tolerances(actual: str, expected: str) -> tuple[float, float]:
    """torch's (rtol, atol) for two dtypes: the looser of each."""
    for dtype in (actual, expected):
        if dtype not in _DEFAULTS:
            raise UsageError(f"cannot compare values of dtype {dtype}; convert them first")
    first, second = _DEFAULTS[actual], _DEFAULTS[expected]
    return max(first[0], second[0]), max(first[1], second[1])


def checked_limit(name: str, value: Any) -> float:
    try:
        if value >= 0:
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise UsageError(f"{name}={value!r:.80} is not valid: it must be a number, 0 or more")


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
    **misspelt: Never,
) -> None:
    """Raise `PrecisionError` unless |actual - expected| <= atol + rtol * |expected| everywhere.

    Both may be NumPy, torch, JAX or CuPy arrays, numbers, or sequences and mappings of them.
    Give both tolerances, or neither for those of the dtype. `msg` replaces the report's opening
    sentence, or is a function of it.
    """
    __tracebackhide__ = True
    if misspelt:
        raise unknown("keyword", next(iter(misspelt)), assert_close.__kwdefaults__ or ())
    if rtol is None and atol is None:
        limits = None
    elif rtol is None or atol is None:
        missing = "rtol" if rtol is None else "atol"
        raise UsageError(f"give both rtol and atol, or neither; add {missing}=0 for none")
    else:
        limits = checked_limit("rtol", rtol), checked_limit("atol", atol)
    if not (msg is None or isinstance(msg, str) or callable(msg)):
        raise UsageError(f"msg={msg!r:.80} is not valid: it must be a string or a function")
    rules = _Rules(
        limits, equal_nan, allow_subclasses, check_device, check_dtype, check_layout, check_stride
    )
    reports = rules.failures(actual, expected, "")
    if not reports:
        return
    report, failure = reports[0], reports[0].failure
    assert failure
    if len(reports) > 1:
        failure.message += f" {len(reports)} items differ in all."
        for other in reports[1:]:
            failure.differences += other.failure.differences if other.failure else []
    if msg is not None:
        failure.message = msg if isinstance(msg, str) else str(msg(failure.message))
    raise PrecisionError(report)


def _mismatch(kind: FailureKind, what: str, actual: Any, expected: Any, path: str) -> Report:
    message = f"The {what} of actual{path} is {actual}, but {expected} was expected."
    return Report("assert_close", status="failed", failure=Failure(kind, message))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


@dataclass(slots=True)
class _Rules:
    limits: tuple[float, float] | None
    equal_nan: bool
    allow_subclasses: bool
    check_device: bool
    check_dtype: bool
    check_layout: bool
    check_stride: bool

    def failures(self, actual: Any, expected: Any, path: str) -> list[Report]:
        __tracebackhide__ = True
        report = None
        if type(actual) is np.ndarray and type(expected) is np.ndarray:
            report = self._arrays(actual, expected, path)
        elif isinstance(actual, _NUMBERS) and isinstance(expected, _NUMBERS):
            report = self._numbers(actual, expected, path)
        elif getattr(actual, "is_nested", False) and getattr(expected, "is_nested", False):
            return self.failures(actual.unbind(), expected.unbind(), path)
        elif is_array(actual) and is_array(expected):
            report = self._arrays(actual, expected, path)
        elif _is_sequence(actual) and _is_sequence(expected):
            if len(actual) != len(expected):
                report = _mismatch("shape", "length", len(actual), len(expected), path)
            else:
                pairs = enumerate(zip(actual, expected, strict=True))
                return [
                    each for at, pair in pairs for each in self.failures(*pair, f"{path}[{at}]")
                ]
        elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
            return self._mappings(actual, expected, path)
        elif actual is None or expected is None:
            if actual is not expected:
                report = _mismatch("missing output", "type", _kind(actual), _kind(expected), path)
        else:
            raise UsageError(
                f"cannot compare actual{path} ({_kind(actual)}) with expected{path} "
                f"({_kind(expected)}): both must be arrays, numbers, sequences or mappings"
            )
        return [report] if report else []

    def _mappings(self, actual: Mapping, expected: Mapping, path: str) -> list[Report]:
        __tracebackhide__ = True
        reports = []
        for key in [*expected, *(key for key in actual if key not in expected)]:
            item = f"{path}[{key!r}]"
            if key in actual and key in expected:
                reports += self.failures(actual[key], expected[key], item)
            else:
                message = f"actual{item} is {'unexpected' if key in actual else 'missing'}."
                failure = Failure("missing output", message)
                reports.append(Report("assert_close", status="failed", failure=failure))
        return reports

    def _numbers(self, actual: Any, expected: Any, path: str) -> Report | None:
        pair = [x.item() if isinstance(x, np.generic) else x for x in (actual, expected)]
        if self.check_dtype and type(pair[0]) is not type(pair[1]):
            return _mismatch("dtype", "type", _kind(pair[0]), _kind(pair[1]), path)
        a, e = map(np.asarray, pair)
        if a.dtype.kind == e.dtype.kind == "b":
            return self._values(a, e, "bool", "cpu", (0.0, 0.0), path)
        dtypes = ["int64" if x.dtype == object else dtype_of(x) for x in (a, e)]
        defaults = default_tolerances(*dtypes)
        rtol, atol = self.limits or defaults
        if a.dtype != object and e.dtype != object:
            return self._values(a, e, dtypes[0], "cpu", (rtol, atol), path)
        # An integer of more than 64 bits.
        real = all(isinstance(x, int) or (isinstance(x, float) and isfinite(x)) for x in pair)
        if real and (not isfinite(atol + rtol) or not exceeds(*pair, atol, rtol)):
            return None
        return _mismatch("values", "value", actual, expected, path)

    def _arrays(self, actual: Any, expected: Any, path: str) -> Report | None:
        if not self.allow_subclasses and type(actual) is not type(expected):
            return _mismatch("attribute", "type", _kind(actual), _kind(expected), path)
        dtype, other_dtype = dtype_of(actual), dtype_of(expected)
        defaults = default_tolerances(dtype, other_dtype)
        if actual.shape != expected.shape:
            return _mismatch("shape", "shape", tuple(actual.shape), tuple(expected.shape), path)
        if self.check_dtype and dtype != other_dtype:
            return _mismatch("dtype", "dtype", dtype, other_dtype, path)
        device = other_device = "cpu"
        if type(actual) is not np.ndarray or type(expected) is not np.ndarray:
            device, other_device = device_of(actual), device_of(expected)
            if self.check_device and device != other_device:
                return _mismatch("attribute", "device", device, other_device, path)
            layouts = operands.layout_of(actual), operands.layout_of(expected)
            if self.check_layout and layouts[0] != layouts[1]:
                return _mismatch("attribute", "layout", *layouts, path)
            actual, expected = operands.plain(actual), operands.plain(expected)
        if self.check_stride:
            strides = operands.strides_of(actual), operands.strides_of(expected)
            if strides[0] != strides[1]:
                return _mismatch("attribute", "stride", *strides, path)
        if "meta" in (device, other_device):
            return None
        device = device if device == other_device else "cpu"
        return self._values(actual, expected, dtype, device, self.limits or defaults, path)

    def _values(
        self,
        actual: Any,
        expected: Any,
        dtype: str,
        device: str,
        limits: tuple[float, float],
        path: str,
    ) -> Report | None:
        rtol, atol = limits
        tolerance = tolerance_for(atol, rtol, bool(self.equal_nan))
        difference = operands.compare_arrays(actual, expected, device, tolerance, "actual" + path)
        if difference is None:
            return None
        return Report(
            "assert_close",
            place=device,
            dtype=dtype,
            status="failed",
            failure=Failure(
                "values", _sentence(difference, self.equal_nan), differences=[difference]
            ),
            accuracy=Accuracy("stated", None, atol, rtol, difference.max_abs, difference.max_ulp),
        )


def _sentence(difference: Difference, equal_nan: bool) -> str:
    sentence = f"{difference.name} is not close to expected{difference.name[6:]}."
    first = difference.worst[0]
    if not equal_nan and first.actual != first.actual and first.expected != first.expected:
        sentence += " NaN matches NaN only with equal_nan=True."
    return sentence


def _kind(value: Any) -> str:
    return "None" if value is None else type(value).__name__
