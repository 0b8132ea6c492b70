"""Errors of the size of a rounding: explained by judging again under another declaration."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ..compare import ulp_errors
from ..dtypes import FORMATS, format_of
from ..engine.expectation import Expectation
from ..engine.fault import Fault
from ..precision import Precision, working_format
from .arrangement import fixed_region
from .evidence import Diagnosis, Evidence, Result, passes

_LONG = 4096  # terms: a sum of ones stalls before that in float16 and bfloat16


def truncation(evidence: Evidence) -> Diagnosis | None:
    result = evidence.roomy
    if not result.is_finite or result.wrong.sum() < 4:
        return None
    steps = ulp_errors(result.outputs[result.name], result.expected.rounded[result.name])
    # The kernel's own float32 result may lie a hair above the reference.
    towards_zero = np.abs(result.actual) <= np.abs(result.reference) * (1 + 2.0**-20)
    if steps.max() <= 1 and towards_zero.all() and result.wrong.mean() < 0.8:
        return Diagnosis(
            "truncation",
            f"The result is truncated towards zero, not rounded to the nearest {result.dtype}.",
        )
    return None


def unrepeatable(evidence: Evidence) -> Diagnosis | None:
    """Every call is wrong, each in its own way, and by more than the order of a sum explains."""
    first = evidence.roomy
    second = evidence.with_values(first, {}) if first.is_finite else None
    if not second or not second.is_finite:
        return None
    change = (second.error - first.error)[first.wrong]
    if np.linalg.norm(change) <= 0.25 * np.linalg.norm(first.error[first.wrong]):
        return None
    return Diagnosis(
        "differs between calls",
        f"{first.name} is wrong, and differs between calls on the same inputs: look for a race, "
        "uninitialised memory or kept state.",
    )


def _smoothness(evidence: Evidence) -> float:
    """Near 0 for rounding errors, which change at random when the inputs move a little."""
    result, rng = evidence.roomy, np.random.default_rng(0)
    moved = evidence.mapped(result, lambda x: x * (1 + rng.uniform(-1, 1, x.shape) * 2.0**-6))
    if not moved or result.wrong.sum() < 3:
        return 0.0
    first, second = result.error[result.wrong], moved.error[result.wrong]
    if result.dtype.itemsize < 4 and len(first) >= 10 and not _may_stall(result):
        # The output's own rounding blurs the size of each error, but seldom its sign.
        return float(np.mean(np.sign(first) * np.sign(second)))
    return float(1 - np.linalg.norm(first - second) / np.linalg.norm(first))


def smooth_error(evidence: Evidence) -> Diagnosis | None:
    result = evidence.roomy
    is_small = result.is_finite and 0 < result.severity < 2e-3
    if is_small and _smoothness(evidence) > 0.8 and not fixed_region(evidence):
        return Diagnosis(
            "approximation",
            f"The error is small, {result.severity:.0e} of the result, and varies smoothly with "
            "the input: an approximate formula or a constant with too few digits, not rounding.",
        )
    return None


def _explains(result: Result | None, **declared: Any) -> bool:
    """Whether the result would pass, and be judged, had the kernel declared this."""
    if result is None:
        return False
    subject = result.expected.subject
    precision = Precision(**subject.precision.model_dump() | declared)
    expected = Expectation(replace(subject, precision=precision, tolerance=None), result.trial)
    try:
        score = expected.judge(result.outputs)
    except Fault:
        return False
    return score.unjudged <= result.actual.size / 2


def narrow_precision(evidence: Evidence) -> Diagnosis | None:
    result, subject = evidence.roomy, evidence.lab.subject
    if not result.is_finite:
        return None
    if subject.tolerance and _explains(result):
        return Diagnosis(
            "tight tolerance",
            "The errors are within what rounding explains: the stated tolerance is tighter than "
            "the derived budget.",
        )
    if result.wrong.sum() < 3:
        return _stalled_sum(evidence)  # too few errors to tell their size
    for name in _narrower_formats(evidence):
        is_step = _explains(result, compute=name)
        if not is_step and not (name != "tf32" and _explains(result, accumulate=name)):
            continue
        # Rounding errs smoothly only where a sum stalls.
        if _smoothness(evidence) > 0.7 and (is_step or not _may_stall(result)):
            return None
        if name != "tf32" and (not is_step or _grows_with_length(evidence, name)):
            return _narrow_accumulator(name)
        if _has_the_size_of(result, name):
            return Diagnosis(
                "narrow intermediate",
                f"The errors are the size of {name} rounding: an intermediate is narrowed. "
                f'If that is meant, declare compute="{name}".',
            )
    return None


def _narrow_accumulator(name: str) -> Diagnosis:
    return Diagnosis(
        "narrow accumulator",
        f"The error grows with the length of a sum, as with a {name} accumulator; "
        f'accumulate in float32, or declare accumulate="{name}".',
    )


def _stalled_sum(evidence: Evidence) -> Diagnosis | None:
    """No term is lost while the total stays small, but a sum of ones stops at a power of two."""
    rng = np.random.default_rng(0)
    for result in chain([evidence.roomy], _lengthened(evidence)):
        ones = evidence.mapped(result, np.ones_like)
        if not ones or not ones.failed:
            continue
        # A mean has been divided by the number of its terms.
        terms = max((n for x in ones.floats.values() for n in x.shape), default=1)
        totals = ones.actual[ones.wrong] * np.where(ones.rounded[ones.wrong] == 1, terms, 1)
        for name in ("float16", "bfloat16"):
            if (totals == 2 ** FORMATS[name].digits).all() and passes(
                evidence.mapped(result, lambda x: rng.choice([-1.0, 1.0], x.shape))
            ):
                explains = result is evidence.roomy or _explains(evidence.small, accumulate=name)
                return _narrow_accumulator(name) if explains else None
    return None


def _may_stall(result: Result) -> bool:
    """A long sum of like-signed terms stops growing in a narrow accumulator."""
    return any(
        max(x.shape, default=0) >= 256 and x.min() * x.max() > 0
        for x in result.floats.values()
        if x.size
    )


def _narrower_formats(evidence: Evidence) -> list[str]:
    subject, result = evidence.lab.subject, evidence.roomy
    if subject.dtype in ("float16", "bfloat16"):
        return [subject.dtype]
    # Budgets are worst cases, so that of 11 digits may just hold the errors of bfloat16's 8.
    typical = np.linalg.norm(result.error) / np.linalg.norm(result.reference)
    if 0.3 < typical / FORMATS["bfloat16"].roundoff < 2 and _explains(result, compute="bfloat16"):
        return ["bfloat16"]
    names = ["float32", "float16", "bfloat16"]
    # tf32 has the digits of float16 and the range of float32.
    if _explains(evidence.mapped(result, lambda x: x * 2.0**17), compute="tf32"):
        names.insert(1, "tf32")
    return [name for name in names if FORMATS[name].digits < working_format(subject.dtype).digits]


def _has_the_size_of(result: Result, name: str) -> bool:
    """Not far below that format's rounding, and spread over the output as rounding is."""
    is_large_enough = result.severity > FORMATS[name].roundoff / 30
    is_own_dtype = format_of(result.dtype).digits <= FORMATS[name].digits
    return bool(is_large_enough and (is_own_dtype or result.wrong.mean() > 0.25))


def _lengthened(evidence: Evidence) -> Iterator[Result]:
    """The trial on positive values, with each axis in turn long and the others short."""
    positive = dict.fromkeys(evidence.roomy.trial.probe.values, "positive")
    sizes = {axis: 2 for axis in evidence.roomy.trial.source.sizes if axis[0] != "*"}
    for axis in sizes:
        if longer := evidence.probe(evidence.roomy, sizes=sizes | {axis: _LONG}, values=positive):
            yield longer


def _grows_with_length(evidence: Evidence, name: str) -> bool:
    return any(r.failed and not _explains(r, compute=name) for r in _lengthened(evidence))
