"""From a subject to its report: search, then shrink and explain what was found."""

import numpy as np

from ..dtypes import is_float
from ..errors import PrecisionError
from ..report.model import Accuracy, Report
from .expectation import Expectation
from .findings import failure_of
from .lab import Lab, Outcome
from .search import Search
from .shrink import Mattered, Shrinker
from .subject import Subject
from .tally import Tally


def blank_report(subject: Subject) -> Report:
    atol, rtol = subject.tolerance or (None, None)
    return Report(
        case=subject.case.case_name(),
        op=subject.kernel.op,
        params={name: repr(value) for name, value in subject.case.parameters().items()},
        place=subject.place.name,
        dtype=subject.dtype,
        alias=subject.kernel.alias,
        seed=subject.options.seed,
        accuracy=Accuracy(abs_error=atol, rel_error=rtol or None),
    )


def decide(subject: Subject) -> Report:
    """The report of a kernel that passed. Raises `PrecisionError` for one that did not."""
    __tracebackhide__ = True
    report, lab = blank_report(subject), Lab(subject)
    tally = Tally(report)
    search = Search(lab, tally)
    # Probes overflow on purpose, and a warning that pytest turns into an error is no verdict.
    with np.errstate(all="ignore"):
        found = search.first_failure()
        if found is None:
            tally.check_enough_was_judged()
            if search.passed and report.accuracy.method == "stated":
                report.accuracy.stated_over_derived = _stated_over_derived(search.passed.expected)
            report.notes += sorted(lab.notes)
            return report
        smallest = _explain(report, search, found)
    assert smallest.fault
    raise PrecisionError(report) from smallest.fault.__cause__


def _explain(report: Report, search: Search, found: Outcome) -> Outcome:
    subject, smallest, mattered = search.subject, found, Mattered()
    if search.space and not subject.place.is_broken():
        shrinker = Shrinker(search.lab, search.space, found)
        smallest, mattered = shrinker.shrink(), shrinker.mattered
    report.status, report.failure = "failed", failure_of(smallest)
    report.failure.mattered = mattered.sentences()
    report.coverage.trials += 1
    _describe_tolerance(report.accuracy, smallest)
    return smallest


def _describe_tolerance(accuracy: Accuracy, outcome: Outcome) -> None:
    expected, fault = outcome.expected, outcome.fault
    if not fault or not fault.wrong:
        return
    name = next(iter(fault.wrong))
    if expected.subject.tolerance:
        accuracy.method, accuracy.stated_over_derived = "stated", _stated_over_derived(expected)
    elif "budgets" in vars(expected):
        budget = expected.budgets[name]
        accuracy.method, accuracy.method_reason = budget.method, budget.reason
        accuracy.budget_used = float(
            budget.assess(fault.actual[name], expected.rounded[name].dtype).used
        )
    else:
        accuracy.method = "custom"


def _stated_over_derived(expected: Expectation) -> float | None:
    """The stated tolerance over the derived one, at the element with the largest budget."""
    assert expected.subject.tolerance
    atol, rtol = expected.subject.tolerance
    for name in expected.judged:
        rounded = expected.rounded[name]
        if is_float(rounded.dtype) and rounded.size:
            budget = expected.budgets[name]
            bound = np.broadcast_to(np.nan_to_num(budget.bound, posinf=0), rounded.shape)
            index = tuple(map(int, np.unravel_index(int(np.argmax(bound)), rounded.shape)))
            allowed = float(budget.allowed(index, rounded.dtype))
            stated = atol + rtol * abs(float(rounded[index]))
            return stated / allowed if allowed else float("inf") if stated else 1.0
    return None
