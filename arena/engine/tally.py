"""Adds up the trials that passed into what a report says was tried."""

from ..errors import UnsupportedError, UsageError
from ..probes.layouts import DENSE
from ..report.model import Report
from .expectation import Expectation, Score
from .trial import Trial

_METHODS = ("exact", "custom", "stated", "traced", "sampled")  # the last one used is reported
_NEXT_TO_NOTHING = 0.02


class Tally:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.refused = 0
        self._judged: list[float] = []  # the share of each trial that has any elements
        self._by_size: dict[int, float] = {}

    def leave_out(self, reason: str, count: int = 1) -> None:
        left_out = self.report.coverage.left_out
        left_out[reason] = left_out.get(reason, 0) + count

    def add(self, expected: Expectation, score: Score) -> None:
        coverage, trial = self.report.coverage, expected.trial
        elements = sum([expected.references[name].size for name in expected.judged])
        coverage.trials += 1
        coverage.calls += expected.calls
        coverage.elements += elements
        coverage.unjudged += score.unjudged
        if elements:
            self._judged.append(1 - score.unjudged / elements)
        for name, size in trial.source.sizes.items():
            low, high = coverage.sizes.get(name, (size, size))
            coverage.sizes[name] = min(low, size), max(high, size)
        for layout in trial.source.layouts.values() or [DENSE]:
            if layout not in coverage.layouts:
                coverage.layouts.append(layout)
        for pattern in trial.probe.values.values():
            if pattern not in coverage.values:
                coverage.values.append(pattern)
        if score.method != "exact":
            self._add_errors(trial, score)
        largest = max([0] + [trial.tensors[name].size for name in trial.inputs])
        size = 1 << largest.bit_length() >> 1  # rounded down to a power of two
        if score.used > self._by_size.get(size, -1.0):
            self._by_size[size] = float(score.used)
            self.report.accuracy.by_size = sorted(self._by_size.items())

    def _add_errors(self, trial: Trial, score: Score) -> None:
        accuracy = self.report.accuracy
        if _METHODS.index(score.method) > _METHODS.index(accuracy.method):
            accuracy.method, accuracy.method_reason = score.method, score.reason
        accuracy.max_abs = max(accuracy.max_abs, float(score.max_abs))
        accuracy.max_ulp = max(accuracy.max_ulp, float(score.max_ulp))
        if score.max_abs:
            ordinary_abs = float(score.max_abs) if trial.probe.is_ordinary else 0.0
            accuracy.ordinary_abs = max(accuracy.ordinary_abs or 0.0, ordinary_abs)
            accuracy.ordinary_ulp = max(accuracy.ordinary_ulp or 0.0, float(score.ordinary_ulp))
        accuracy.budget_used = max(accuracy.budget_used, float(score.used))

    def check_enough_was_judged(self) -> None:
        report, coverage = self.report, self.report.coverage
        if coverage.left_out and not self._judged:
            reasons = "; ".join(coverage.left_out)
            error = UnsupportedError if self.refused else UsageError
            raise error(f"no trial of {report.case} could run: {reasons}")
        if self._judged and sum(self._judged) < _NEXT_TO_NOTHING * len(self._judged):
            raise UsageError(
                f"{report.case} judged next to nothing: {coverage.unjudged:,} of "
                f"{coverage.elements:,} elements are unjudged, where the baseline gives NaN, "
                "overflows, or has a rounding budget larger than its own result. Use other data, "
                "or a baseline whose formula is stable on this data"
            )
