"""What the guards and the comparison raise when a kernel is wrong."""

from dataclasses import dataclass, field

import numpy as np

from ..report.model import FailureKind


@dataclass(eq=False)
class Fault(Exception):
    kind: FailureKind
    message: str
    actual: dict[str, np.ndarray] = field(default_factory=dict)  # the outputs of the failing call
    wrong: dict[str, np.ndarray] = field(default_factory=dict)  # a mask, for outputs with any
    configuration: int = 0  # of an autotuned kernel: which one was running
