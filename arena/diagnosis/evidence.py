"""A failure, and the experiments that can be run around it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..domain import LeftOut
from ..engine.expectation import Expectation
from ..engine.fault import Fault
from ..engine.lab import Lab, Outcome
from ..engine.launch import Launch
from ..engine.mattered import Mattered
from ..engine.trial import Trial
from ..errors import UsageError
from ..places.tuning import Tuning
from ..probes.space import Space

_ELEMENTS = 2**23  # of all experiments together
_ROOMY = 6  # the length of each axis at which errors show a pattern


class Diagnosis(NamedTuple):
    cause: str
    sentence: str


@dataclass
class Result:
    """One output of one call, whether it passed or not."""

    expected: Expectation
    name: str
    outputs: Mapping[str, np.ndarray]
    wrong: np.ndarray

    @property
    def trial(self) -> Trial:
        return self.expected.trial

    @property
    def failed(self) -> bool:
        return bool(self.wrong.any())

    @property
    def dtype(self) -> np.dtype:
        return self.expected.rounded[self.name].dtype

    @property
    def reference(self) -> np.ndarray:
        return self.expected.references[self.name]

    @cached_property
    def actual(self) -> np.ndarray:
        return dtypes.widen(self.outputs[self.name])

    @cached_property
    def rounded(self) -> np.ndarray:
        return dtypes.widen(self.expected.rounded[self.name])

    @cached_property
    def error(self) -> np.ndarray:
        return np.asarray(self.actual.astype(np.float64) - self.reference)

    @cached_property
    def floats(self) -> dict[str, np.ndarray]:
        tensors = {name: self.trial.tensors[name] for name in self.trial.inputs}
        return {name: dtypes.widen(t) for name, t in tensors.items() if dtypes.is_float(t.dtype)}

    @property
    def severity(self) -> float:
        """The largest error as a share of the largest result."""
        scale = np.abs(self.reference, dtype=np.float64).max(initial=0)
        return float(np.nan_to_num(np.abs(self.error).max(initial=0) / scale, nan=np.inf))

    @property
    def is_gross(self) -> bool:
        """Too wrong for any narrow rounding to explain."""
        return not dtypes.is_float(self.dtype) or self.severity > 0.1

    @property
    def is_finite(self) -> bool:
        return dtypes.is_float(self.dtype) and bool(np.isfinite(self.error).all())


@dataclass
class Evidence:
    lab: Lab
    space: Space | None
    found: Outcome
    smallest: Outcome
    mattered: Mattered
    _elements: int = _ELEMENTS

    @property
    def fault(self) -> Fault:
        assert self.smallest.fault
        return self.smallest.fault

    @property
    def sizes(self) -> dict[str, int]:
        return {n: size for n, size in self.smallest.trial.source.sizes.items() if n[0] != "*"}

    @cached_property
    def small(self) -> Result:
        return _result_of(self.smallest)

    @cached_property
    def ordinary(self) -> Result:
        """The failing trial with more elements and normal values, whether that fails or not."""
        if not self.space:
            return self.small
        sizes = dict(self.smallest.trial.source.sizes)
        sizes |= {name: max(sizes[name], 1) for name in self.space.ranks}
        axes = self.space.axes(sizes)
        room = (64, 12, _ROOMY, 3)[min(len(axes), 4) - 1]
        if max(sizes.values(), default=0) < 4096:
            sizes |= {axis: max(sizes.get(axis, 1), room + i) for i, axis in enumerate(axes)}
            # A size that mattered stays, unless it only had to be more than a few.
            sizes |= {n: bad for n, (bad, _) in self.mattered.sizes.items() if bad > _ROOMY}
        normal = dict.fromkeys(self.space.patterns, "normal")
        return self.probe(sizes=sizes, values=normal) or self.small

    @cached_property
    def roomy(self) -> Result:
        """A failure with enough elements to show a pattern, on normal values if they fail."""
        if self.ordinary.failed:
            return self.ordinary
        first = self.found.trial.probe.values
        keys = self.space.patterns if self.space else ()
        for values in (first, *(dict.fromkeys(keys, sign) for sign in ("negative", "positive"))):
            if values and (result := self.probe(self.ordinary, values=values)) and result.failed:
                return result
        return _result_of(self.found) if self.found.fault and self.found.fault.wrong else self.small

    def probe(self, base: Result | None = None, **changes: Any) -> Result | None:
        """The smallest failure, or `base`, with other choices and values drawn afresh."""
        source = (base.trial if base else self.smallest.trial).source
        sizes = {**source.sizes, **changes.pop("sizes", {})}
        probe = replace(source.probe, sizes=sizes, given={}, declared=False, **changes)
        return self._run(lambda: self.lab.subject.trial(probe))

    def fails_at(self, name: str, size: int) -> bool | None:
        if not self.space or not self.space.limit(name).allows(size):
            return None
        # Whole numbers keep a small error from being rounded away.
        patterns = (self.roomy.trial.probe.values, self.smallest.trial.probe.values)
        for values in (*patterns, dict.fromkeys(patterns[0], "sparse integers")):
            result = self.probe(self.roomy, sizes={name: size}, values=values)
            if result is None or result.failed:
                return None if result is None else True
        return False

    def with_values(self, base: Result, values: Mapping[str, np.ndarray]) -> Result | None:
        """The same trial on other values, unless they are outside what the case allows."""
        trial = base.trial
        tensors = {
            n: dtypes.narrow(np.asarray(v), trial.tensors[n].dtype) for n, v in values.items()
        }
        for draw in trial.source.draws.values():
            changed = tensors.get(draw.tensor or "")
            if changed is not None and (draw.is_custom or not draw.admits(dtypes.widen(changed))):
                return None
        return self._run(lambda: replace(trial, tensors=trial.tensors | tensors))

    def mapped(self, base: Result, change: Callable[[np.ndarray], np.ndarray]) -> Result | None:
        """`base` with `change` applied to every float input."""
        return self.with_values(base, {name: change(x) for name, x in base.floats.items()})

    def _run(self, make: Callable[[], Trial]) -> Result | None:
        if self._elements <= 0:
            return None
        name = next(iter(self.fault.wrong), None)
        try:
            trial = make()
            self._elements -= 2000 + sum(tensor.size for tensor in trial.tensors.values())
            expected = Expectation(self.lab.subject, trial)
            launch = Launch(expected).fill()
            launch.check_requirements()
            with Tuning(self.fault.configuration):
                outputs = launch.call()
        except (LeftOut, UsageError, Fault):
            return None
        if name not in outputs:
            return None
        wrong = np.zeros(outputs[name].shape, bool)
        try:
            expected.judge(outputs)
        except Fault as fault:
            if not fault.wrong:
                return None
            wrong = fault.wrong.get(name, wrong)
        return Result(expected, name, outputs, wrong)


def _result_of(outcome: Outcome) -> Result:
    assert outcome.fault
    name, wrong = next(iter(outcome.fault.wrong.items()))
    return Result(outcome.expected, name, outcome.fault.actual, wrong)


def passes(result: Result | None) -> bool:
    return result is not None and not result.failed


def fails(result: Result | None) -> bool:
    return result is not None and result.failed
