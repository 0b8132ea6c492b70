"""All the points of one operator in one file, and the trials that a kernel would get from them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..case import TestCase
from ..domain import LeftOut
from ..engine.baseline import Baseline
from ..engine.expectation import Expectation, Score
from ..engine.lab import Lab, Outcome
from ..engine.search import Search
from ..engine.subject import Subject
from ..engine.tally import Tally
from ..engine.trial import Trial
from ..errors import UsageError
from ..kernels import Declaration, Kernel
from ..op_desc import Slots
from ..probes.probe import Probe
from ..report.model import Report
from ..tester import Arena

Tensors = dict[str, np.ndarray]
# It is shown a trial, and says whether it has seen enough.
Visitor = Callable[[Expectation], bool]

_MOST_SAMPLED = 12  # points of one class


@dataclass
class Suite:
    op: str
    path: str
    points: list[TestCase]
    seed: int = 0

    @property
    def class_names(self) -> list[str]:
        return list(dict.fromkeys(point.case_name() for point in self.points))

    @cached_property
    def samples(self) -> list[Expectation]:
        """Declared trials of a few points, which have every class, dtype and most values."""
        subjects = []
        for name in self.class_names:
            own = [point for point in self.points if point.case_name() == name]
            dtypes: set[str] = set()
            for point in _covering(own):
                first, *others = dtypes_of(point)
                wanted = [first, *(dtype for dtype in others if dtype not in dtypes)]
                subjects += [self.subject(point, dtype) for dtype in wanted]
                dtypes.update(wanted)
        samples = [trial for subject in subjects if (trial := _first_trial(subject))]
        if not samples:
            raise UsageError("no trial could run: the baseline's assumptions leave them all out")
        return samples

    def subject(self, point: TestCase, dtype: str) -> Subject:
        return Arena(point, "cpu", dtype=dtype, seed=self.seed).subject(self._kernel)

    def subjects(self) -> Iterator[Subject]:
        """Every point in its first dtype, then in its second, and so on."""
        dtypes = [dtypes_of(point) for point in self.points]
        for turn in range(max(map(len, dtypes))):
            for point, own in zip(self.points, dtypes, strict=True):
                if turn < len(own):
                    yield self.subject(point, own[turn])

    @cached_property
    def _kernel(self) -> Kernel:
        """It is never called. It declares nothing, so it gets all probes and the usual budgets."""
        return Kernel(lambda *inputs, **attributes: None, self.op, "cpu", "def", Declaration())


def dtypes_of(point: TestCase) -> tuple[str, ...]:
    return tuple(point.settings().dtypes or ("float32",))


def visit_trials(subject: Subject, visitor: Visitor) -> bool:
    """Show `visitor` what the engine would run, until it has seen enough. Says whether it has."""
    search = Search(_VisitingLab(subject, visitor=visitor), Tally(Report("")))
    return search.first_failure() is not None


@dataclass(slots=True, kw_only=True)
class _VisitingLab(Lab):
    visitor: Visitor

    def run(self, trial: Trial, calls: int | None = None) -> Outcome:
        expected = Expectation(self.subject, trial)
        return Outcome(expected, score=None if self.visitor(expected) else Score())


def declared_trial(subject: Subject) -> Expectation | None:
    try:
        return Expectation(subject, subject.trial(Probe(declared=True)))
    except LeftOut:
        return None


def _first_trial(subject: Subject) -> Expectation | None:
    seen: list[Expectation] = []

    def keep(expected: Expectation) -> bool:
        seen.append(expected)
        return True

    return seen[0] if visit_trials(subject, keep) else None


def _covering(points: list[TestCase]) -> list[TestCase]:
    """Points that between them have as many different values of the parameters as a few can."""
    left = [(point, {(k, repr(v)) for k, v in point.parameters().items()}) for point in points]
    chosen: list[TestCase] = []
    while left and len(chosen) < _MOST_SAMPLED:
        point, covered = max(left, key=lambda pair: len(pair[1]))
        chosen.append(point)
        left = [(other, rest) for other, values in left if (rest := values - covered)]
    return chosen


def by_slot_name(slots: Slots) -> dict[str, str]:
    """Tensor names by slot: the cases of an operator agree on slots, but not on tensor names."""
    names = {}
    for slot, named in slots.items():
        if isinstance(named, str):
            names[slot] = named
        else:
            names |= {f"{slot}[{position}]": name for position, name in enumerate(named)}
    return names


def inputs_of(expected: Expectation) -> Tensors:
    """By slot."""
    tensors = expected.baseline.arguments
    return {slot: tensors[name] for slot, name in by_slot_name(expected.trial.op.inputs).items()}


def evaluate(
    expected: Expectation,
    inputs: Mapping[str, np.ndarray] | None = None,
    fields: Mapping[str, Any] | None = None,
) -> Tensors:
    """The baseline's result with some inputs, by slot, or some fields of the case replaced."""
    trial, names = expected.trial, by_slot_name(expected.trial.op.inputs)
    if fields:
        trial = replace(trial, case=trial.case.model_copy(update=fields))
    changed = {names[slot]: tensor for slot, tensor in (inputs or {}).items()}
    return Baseline(expected.subject, trial).evaluate(expected.baseline.arguments | changed)


def same(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray]) -> bool:
    return first.keys() == second.keys() and all(
        np.array_equal(first[name], second[name], equal_nan=True) for name in first
    )


def is_upstream(slot: str) -> bool:
    return "grad" in slot.lower() or slot.lower() in ("dy", "dout", "upstream")
