"""`Arena.test_grad` and `check_grad`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .. import catalogue, one_call, registry
from ..engine.subject import Subject
from ..engine.verdict import blank_report, decide
from ..errors import PrecisionError, UsageError
from ..kernels import Kernel
from ..report.merge import merge_dtypes
from ..report.model import Failure, Report
from ..settings import Settings
from ..tester import Arena
from . import functions
from .case import GradientCase
from .forward import ForwardFailed

_MAX_GRAD_DELTA = 5e-3


def test_grad(tester: Arena, delta: float | None, max_grad_delta: float | None) -> Report:
    __tracebackhide__ = True
    Settings(delta=delta, max_grad_delta=max_grad_delta)
    if delta is None and max_grad_delta is None:
        delta, max_grad_delta = tester.settings.delta, tester.settings.max_grad_delta
    elif max_grad_delta is None:
        max_grad_delta = tester.settings.max_grad_delta
    backward = tester.find_kernel("_grad")
    if delta is None:
        return _decide(tester.subject(backward), backward, relative_error=max_grad_delta or 0.0)

    allowed = max_grad_delta or _MAX_GRAD_DELTA
    if tester.options.dtype in ("float32", "float64"):
        forward = tester.subject(_forward_kernel(tester))
        if not (forward.precision.compute or forward.precision.fast_math):
            return _decide(forward, backward, step=delta, relative_error=allowed)
    report = _decide(tester.subject(backward), backward, relative_error=allowed)
    report.notes.append(
        "The forward kernel is too coarse for finite differences, so the expected gradient is "
        "that of the baseline."
    )
    return report


test_grad.__test__ = False  # type: ignore[attr-defined]


def _forward_kernel(tester: Arena) -> Kernel:
    options, place = tester.options, tester.place
    op = catalogue.op_desc_of(tester.case, options.dtype).type
    aliases = {kernel.alias for kernel in registry.kernels_of(op, place)}
    return registry.find(
        op, place, options.dtype, options.alias if options.alias in aliases else "def"
    )


def gradient_subject(forward: Subject, backward: Kernel, **fields: Any) -> Subject:
    """The subject of a backward kernel. `fields` are those of `GradientCase`."""
    return replace(
        forward.at(GradientCase(forward=forward, backward=backward, **fields)),
        kernel=backward,
        precision=backward.declared.precision(forward.dtype),
        tolerance=None,  # a stated one is about the forward result
    )


def _decide(forward: Subject, backward: Kernel, **fields: Any) -> Report:
    __tracebackhide__ = True
    try:
        return decide(gradient_subject(forward, backward, **fields))
    except ForwardFailed as failed:
        report, fault = blank_report(forward), failed.fault
        report.status = "failed"
        report.failure = Failure(fault.kind, f"In the forward pass: {fault.message}")
        raise PrecisionError(report) from fault.__cause__


def check_grad(
    backward: Any,
    baseline: Callable[..., Any],
    *,
    inputs: Mapping[str, Any],
    wrt: Sequence[str] | str | None = None,
    **options: Any,
) -> Report:
    """Check a backward kernel against the gradient of `baseline`, the forward function.

    `backward(*inputs, *upstreams)` or `backward(*inputs, *outputs, *upstreams)` returns the
    gradient of each float input, or of those named in `wrt`. In its place, an `autograd.Function`,
    a `custom_vjp` or any differentiable torch or JAX function is checked forward and backward.
    The other keywords are those of `check`. Raises `PrecisionError` for a wrong kernel.
    """
    __tracebackhide__ = True
    if options.get("judge"):
        raise UsageError("check_grad takes no judge: it knows the valid gradients at a tie itself")
    function, library = functions.unwrap(backward)
    if library:
        options["arrays"] = options.get("arrays") or library
    testers, kernel = one_call.prepare(function, baseline, inputs=inputs, **options)
    reports: list[Report] = []
    case = testers[0].case
    case.point_settings = (case.point_settings or {}) | {"grad_inputs": wrt}
    for tester in testers:
        tester.settings = case.settings()
    library = library or functions.library_of(kernel, testers[0].subject(kernel))
    forwards = functions.forward_kernels(kernel, library) if library else []
    for tester in testers:
        parts = [decide(tester.subject(forward)) for forward in forwards]
        subject = tester.subject(kernel)
        checked = functions.backward_kernel(kernel, library, subject) if library else kernel
        parts.append(
            decide(replace(gradient_subject(subject, checked), tolerance=subject.tolerance))
        )
        reports.append(replace(merge_dtypes(parts), dtype=subject.dtype))
    return merge_dtypes(reports)
