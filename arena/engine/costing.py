"""Runs a subject's baseline for the cost model, once for all dtypes and places of a point."""

from collections.abc import Callable
from dataclasses import replace

from .. import dtypes
from ..case import TestCase
from ..probes.cost import CostModel, Measured
from ..probes.effort import Effort
from ..probes.probe import Probe
from ..probes.space import Space
from .baseline import Baseline
from .subject import Subject, forward_of

_KEPT = 4
# Each entry holds its case, so that the id in its key stays taken.
_recent: dict[tuple[object, ...], tuple[TestCase, Measured]] = {}


def cost_model(subject: Subject, space: Space, effort: Effort) -> CostModel:
    subject = _in_float32(subject)
    forward = forward_of(subject)
    point = forward.case
    if forward is not subject:
        subject.case = subject.case.model_copy(update={"forward": _in_float32(forward)})
    requires = repr(subject.kernel.declared.requires)
    key = id(point), subject.kernel.op, subject.dtype, subject.seed, requires
    if key not in _recent and len(_recent) == _KEPT:
        _recent.clear()

    def prepare(probe: Probe) -> Callable[[], int]:
        trial = subject.trial(probe)
        baseline = Baseline(subject, trial)
        return lambda: sum(t.size for t in (*baseline.evaluate().values(), *trial.tensors.values()))

    return CostModel(space, effort, prepare, _recent.setdefault(key, (point, {}))[1])


def _in_float32(subject: Subject) -> Subject:
    """The baseline gets float64 either way. One dtype keeps plans the same in any order of runs."""
    dtype = "float32" if subject.dtype in dtypes.FLOATS else subject.dtype
    return replace(subject, options=subject.options.model_copy(update={"dtype": dtype}))
