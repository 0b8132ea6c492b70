"""How long a kernel takes on a case's declared point."""

from dataclasses import dataclass

import numpy as np

from ..domain import LeftOut
from ..errors import PrecisionError, UnsupportedError
from ..probes.probe import Probe
from .expectation import Expectation
from .fault import Fault
from .findings import failure_of
from .lab import Outcome
from .launch import Launch
from .subject import Subject
from .verdict import blank_report


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    op: str
    place: str
    dtype: str
    times: tuple[float, ...]

    @property
    def median(self) -> float:
        return float(np.median(self.times))

    @property
    def spread(self) -> float:
        """The range of the middle half of the times."""
        low, high = np.percentile(self.times, [25, 75])
        return float(high - low)

    def __str__(self) -> str:
        return (
            f"{self.op} on {self.place}, {self.dtype}: median {self.median * 1e6:,.1f} us, "
            f"spread {self.spread * 1e6:,.1f} us, {len(self.times)} repeats"
        )


def measure(subject: Subject, warmup: int, repeats: int) -> Timing:
    __tracebackhide__ = True
    try:
        trial = subject.trial(Probe(declared=True))
        subject.kernel.check_call(len(trial.op.inputs), trial.op.attrs)
        launch = Launch(Expectation(subject, trial)).fill()
        launch.check_requirements()
    except LeftOut as reason:
        raise UnsupportedError(f"{subject.case.case_name()} cannot be timed: {reason}") from None
    call = launch.bound_call()
    times: list[float] = []
    try:
        with np.errstate(all="ignore"):
            launch.run(
                lambda: times.extend(subject.place.time(call) for _ in range(warmup + repeats))
            )
    except Fault as fault:
        report = blank_report(subject)
        report.status, report.failure = "failed", failure_of(Outcome(launch.expected, fault=fault))
        raise PrecisionError(report) from fault.__cause__
    return Timing(subject.kernel.op, subject.place.name, subject.dtype, tuple(times[warmup:]))
