"""From a subject to its report: search, then shrink and explain what was found."""

import warnings

import numpy as np

from ..dtypes import is_float
from ..errors import PrecisionError, UsageError
from ..probes.space import Space
from ..replay.breadcrumb import Hang
from ..replay.record import Record
from ..report.model import Accuracy, Report
from . import hints
from .expectation import Expectation
from .findings import failure_of, failure_of_hang
from .lab import Lab, Outcome
from .mattered import Mattered
from .search import Search
from .shrink import Shrinker
from .subject import Subject
from .tally import Tally
from .trial import Trial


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
    report = blank_report(subject)
    record = Record(subject, report)
    around = record.around
    if around.has_broken_place and subject.place.is_broken():
        raise UsageError(
            f"an earlier kernel left {subject.place.name} unusable in this process; "
            "under `arena run` or `pytest -n 1`, a fresh worker takes over"
        )
    if around.replay:
        around.replay.offer(record)
    try:
        cause = _reach(report, record)
    except Hang as hang:
        cause, trial = None, describe_hang(report, record, hang)
        record.save(trial, trial, subject.kernel.history.trials())
    finally:
        record.close()
    around.observe(report)
    if report.passed:
        return report
    around.has_broken_place |= subject.place.is_broken()
    raise PrecisionError(report) from cause


def _reach(report: Report, record: Record) -> BaseException | None:
    """Fill in the report. Gives the error that a failing kernel raised, if it did."""
    __tracebackhide__ = True
    lab, tally = Lab(record.subject, record=record), Tally(report)
    search = Search(lab, tally)
    # Probes overflow on purpose, and a warning that pytest turns into an error is no verdict.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # such as "Mean of empty slice"
        found = search.first_failure()
        if found is None:
            tally.check_enough_was_judged()
            if search.passed and report.accuracy.method == "stated":
                report.accuracy.stated_over_derived = _stated_over_derived(search.passed.expected)
            report.notes += sorted(lab.notes)
            return None
        history = lab.subject.kernel.history.trials()
        smallest = explain(report, lab, search.space, found)
        record.save(smallest.trial, found.trial, history)
    assert smallest.fault
    return smallest.fault.__cause__


def describe_hang(report: Report, record: Record, hang: Hang) -> Trial:
    """A hang is not shrunk: every step would take the whole timeout."""
    assert record.latest and record.breadcrumb
    report.status = "failed"
    report.failure = failure_of_hang(record.latest, hang, record.breadcrumb.timeout)
    return record.latest


def explain(report: Report, lab: Lab, space: Space | None, found: Outcome) -> Outcome:
    """Shrink a failure within `space`, and put it on the report."""
    subject, smallest, mattered = lab.subject, found, Mattered()
    if space and not subject.place.is_broken():
        shrinker = Shrinker(lab, space, found)
        smallest, mattered = shrinker.shrink(), shrinker.mattered
    report.status, report.failure = "failed", failure_of(smallest)
    report.failure.mattered = mattered.sentences()
    if not subject.place.is_broken():
        from ..diagnosis import Evidence, diagnose

        evidence = Evidence(lab, space, found, smallest, mattered)
        report.failure.cause, report.failure.diagnosis = diagnose(evidence) or (None, None)
    report.notes += hints.for_failure(report.failure, subject)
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
            bound = np.broadcast_to(np.where(budget.bound < np.inf, budget.bound, 0), rounded.shape)
            index = tuple(map(int, np.unravel_index(int(np.argmax(bound)), rounded.shape)))
            allowed = float(budget.allowed(index, rounded.dtype))
            stated = atol + rtol * abs(float(rounded[index]))
            return stated / allowed if allowed else float("inf") if stated else 1.0
    return None
