"""The search for a failing trial: the declared point first, then the probes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from ..domain import LeftOut, assumed
from ..errors import UsageError, unknown
from ..probes.effort import EFFORTS
from ..probes.layouts import REVERSED
from ..probes.plan import make_plan, requested
from ..probes.probe import Probe
from ..probes.source import Source
from ..probes.space import Space
from .costing import cost_model
from .exhaustive import EveryValue
from .lab import Lab, Outcome
from .launch import Refused
from .tally import Tally
from .trial import Trial

_NOT_EXHAUSTIVE = (
    "Not exhaustive: that needs one input of float32 or narrower, whose values Arena chooses, "
    "and an operator that works element by element."
)


@cache
def _declared(calls: int) -> Probe:
    return Probe(calls=calls, declared=True)


class Search:
    def __init__(self, lab: Lab, tally: Tally) -> None:
        self.lab, self.tally, self.subject = lab, tally, lab.subject
        effort = EFFORTS[self.subject.options.effort]
        self.effort = effort.simulated() if self.subject.place.simulated else effort
        self.space: Space | None = None  # None for a case with nothing to vary
        self.passed: Outcome | None = None  # the first trial that did, of more than a few elements

    def first_failure(self) -> Outcome | None:
        assumed.set(False)
        try:
            declared = self.subject.trial(_declared(self.effort.calls))
        except LeftOut as reason:
            name = self.subject.case.case_name()
            raise UsageError(f"{name} has no data at its default sizes: {reason}") from reason
        self._check_size_names(declared.source)
        if declared.source.sizes or declared.source.inputs:
            self.space = Space.of(self.subject, declared.source, declared.op)
        for make in (*self._remembered(), lambda: declared):
            if failure := self._first_failure_among([make]):
                return failure
        for probe in self._probes(self.space) if self.space else ():
            if failure := self._first_failure_among(self._with_remedies(probe)):
                return failure
        return self._every_value()

    def _remembered(self) -> Iterator[Callable[[], Trial]]:
        """Trials that have failed before: a regression test's, and the saved one."""
        if example := self.subject.options.example:
            yield lambda: self.subject.trial(Probe.of_example(example))
        if saved := self.lab.record and self.lab.record.saved_trial(self.space):
            yield lambda: saved

    def _every_value(self) -> Outcome | None:
        options, sweep = self.subject.options, None
        if self.space and self.passed:
            is_narrow = all(draw.dtype.itemsize <= 2 for draw in self.space.draws.values())
            if options.exhaustive or (is_narrow and options.effort != "quick"):
                sweep = EveryValue.of(self.lab, self.tally, self.space, self.passed.trial)
        if options.exhaustive and not sweep:
            self.lab.notes.add(_NOT_EXHAUSTIVE)
        return sweep.first_failure() if sweep else None

    def _first_failure_among(self, candidates: Iterable[Callable[[], Trial]]) -> Outcome | None:
        """Run the first candidate that is not left out."""
        for position, make in enumerate(candidates):
            try:
                outcome = self._run(make())
            except LeftOut as reason:
                if position == 0:
                    self.tally.leave_out(str(reason))
                    self.tally.refused += isinstance(reason, Refused)
                continue
            if outcome.score is None:
                return outcome
            self.tally.add(outcome.expected, outcome.score)
            if self.passed is None or self.passed.trial.nbytes < 16:
                self.passed = outcome
            break
        return None

    def _run(self, trial: Trial) -> Outcome:
        """Many libraries refuse a negative stride. Only thorough effort holds that against one."""
        if (
            self.subject.options.effort == "thorough"
            or REVERSED not in trial.probe.layouts.values()
        ):
            return self.lab.run(trial)
        with suppress(UsageError):  # as from a native argument that is unsigned
            outcome = self.lab.run(trial)
            if not outcome.fault or outcome.fault.kind != "raised":
                return outcome
        raise LeftOut("a negative stride, which the kernel refuses")

    def _with_remedies(self, probe: Probe) -> Iterator[Callable[[], Trial]]:
        """The probe, then its neighbours that the usual assumptions and limits let through."""
        yield lambda: self.subject.trial(probe)
        if not (assumed.get() or self.tally.refused or self.subject.dtype[0] in "iu"):
            return
        if any(size == 0 for name, size in probe.sizes.items() if name[0] != "*"):
            return
        yield lambda: self.subject.trial(replace(probe, positive=True))
        for pattern in ("half to one", "one to two"):
            yield partial(
                self.subject.trial, replace(probe, values=dict.fromkeys(probe.values, pattern))
            )
        for multiple in (4, 16, 64):
            sizes = {n: s if n[0] == "*" else s + -s % multiple for n, s in probe.sizes.items()}
            if (
                sizes != probe.sizes
                and self._costs.fit(larger := replace(probe, sizes=sizes))[0] == larger
            ):
                yield partial(self.subject.trial, larger)

    def _probes(self, space: Space) -> list[Probe]:
        subject, options = self.subject, self.subject.options
        self._costs = cost_model(subject, space, self.effort)
        few_shapes = (
            subject.kernel.declared.few_shapes
            or "jax" in (subject.arrays, subject.settings.baseline_arrays)
            or hasattr(subject.kernel.function, "_torchdynamo_orig_callable")
        )
        plan = make_plan(space, self.effort, self._costs, subject.seed, few_shapes=few_shapes)
        if plan.over_the_cap:
            self.tally.leave_out(f"past the work of {options.effort} effort", plan.over_the_cap)
        thorough = options.effort == "thorough" and not subject.place.simulated
        return plan.probes + requested(
            space,
            huge_offsets=options.huge_offsets,
            thorough=thorough,
            negative_strides=subject.arrays == "numpy" and options.effort != "quick",
        )

    def _check_size_names(self, source: Source) -> None:
        for name in self.subject.settings.sizes:
            if name not in source.sizes and "[" not in name:
                raise unknown("size", name, source.sizes)
