"""Runs single trials: for the search, and for the experiments that follow a failure."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..domain import LeftOut
from ..errors import UsageError
from ..probes.probe import Probe
from .expectation import Expectation, Score
from .fault import Fault
from .guards import examine
from .subject import Subject
from .trial import Trial

if TYPE_CHECKING:
    from ..replay.record import Record


@dataclass(slots=True)
class Outcome:
    expected: Expectation
    score: Score | None = None
    fault: Fault | None = None

    @property
    def trial(self) -> Trial:
        return self.expected.trial


@dataclass(slots=True)
class Lab:
    subject: Subject
    notes: set[str] = field(default_factory=set)
    record: "Record | None" = None

    def announce(self, trial: Trial) -> None:
        """Say which trial is next, in case that the process does not survive it."""
        if self.record:
            self.record.before_trial(trial)

    def run(self, trial: Trial, calls: int | None = None) -> Outcome:
        """Raises `LeftOut` for a trial outside the operator's domain or the kernel's limits."""
        kernel = self.subject.kernel
        kernel.check_call(len(trial.op.inputs), trial.op.attrs)
        self.announce(trial)
        expected = Expectation(self.subject, trial)
        try:
            outcome = Outcome(expected, score=examine(expected, self.notes, calls))
        except Fault as fault:
            if fault.kind == "raised" and _is_undefined(expected):
                raise LeftOut("the operator has no value on an empty input") from fault
            return Outcome(expected, fault=fault)
        kernel.history.add(trial)
        return outcome

    def experiment(self, probe: Probe) -> Outcome | None:
        """Like `run`, but None where the probe gives no trial that can be judged."""
        try:
            return self.run(self.subject.trial(probe))
        except (LeftOut, UsageError):
            return None


def _is_undefined(expected: Expectation) -> bool:
    """Like the mean of nothing: NumPy gives NaN, and a kernel may as well refuse."""
    results = expected.references.values()
    return any(not tensor.size for tensor in expected.trial.tensors.values()) and all(
        result.size and (result != result).all() for result in results
    )
