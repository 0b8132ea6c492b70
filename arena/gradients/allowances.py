"""What a backward kernel may lose by working from values rounded to the storage dtype."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .. import dtypes
from ..budget import derive
from ..engine.expectation import Expectation
from ..precision import working_format
from ..tracing import Untraceable
from . import stored, stored_library
from .forward import Forward, gradient_name
from .tape import Tape

_SIMULATIONS, _AT_ONCE = 12, 4
_DEVIATIONS = 6  # of the simulated error, in an allowance
_UNDERFLOWS = 16  # steps of the subnormal range, for each unit of the largest input

ByGradient = dict[str, Any]


class Allowances:
    def __init__(self, expected: Expectation, forward: Forward) -> None:
        self.subject, self.baseline = expected.subject, expected.baseline
        self.references, self.forward = expected.references, forward
        self.tensors = {name: dtypes.widen(x) for name, x in self.baseline.arguments.items()}
        self.names = [gradient_name(n) for n in forward.baseline.arguments if n in forward.wanted]
        kept = [*(forward.outputs[name] for name in forward.floats), *expected.rounded.values()]
        self.storage = min((dtypes.format_of(y.dtype) for y in kept), key=lambda form: form.digits)
        compute = self.subject.precision.compute or working_format(self.subject.dtype).name
        self.roundoff = dtypes.FORMATS[compute].roundoff  # of each step

    @property
    def is_narrow(self) -> bool:
        """Whether storing a value costs more than computing it."""
        return self.storage.roundoff > self.roundoff

    @cached_property
    def tape(self) -> Tape:
        (tape := Tape()).gradients(self.forward, *self.forward.operands(self.tensors))
        return tape

    def widening(self) -> Iterator[ByGradient]:
        """Ever more of it, so that most kernels pay for few simulations."""
        if self.baseline.library == "numpy":
            if stored.has_intermediates(self.tape):
                yield from self._simulated()
            elif stored.multiplies_by_itself(self.tape):
                yield dict.fromkeys(self.names, self.storage.smallest_subnormal)
        elif self.is_narrow:
            for simulated in self._simulated():
                yield {name: self._in_range(name, simulated[name]) for name in self.names}
        else:
            yield self._closed_forms

    def _in_range(self, name: str, simulated: Any) -> Any:
        """The simulation knows nothing of an overflow inside an operator, and it may fail."""
        if np.isnan(simulated).all():
            return self._estimated[name]
        if self._may_overflow:
            simulated = np.where(self._estimated[name] < np.inf, simulated, np.inf)
        return simulated + self._underflow

    def errors(self) -> Iterator[ByGradient]:
        """Those of backward passes with random roundings; NaN where they cannot be told."""
        rng = np.random.default_rng(self.subject.seed)
        simulate = self._by_tape if self.baseline.library == "numpy" else self._by_library
        for _ in range(_SIMULATIONS):
            found = simulate(rng) or [np.nan] * len(self.names)
            yield {n: g - self.references[n] for n, g in zip(self.names, found, strict=True)}

    def _simulated(self) -> Iterator[ByGradient]:
        spreads = dict.fromkeys(self.names, 0.0)
        for run, errors in enumerate(self.errors(), 1):
            spreads = {name: np.hypot(spreads[name], errors[name]) for name in self.names}
            if run % _AT_ONCE == 0:
                yield {name: s * (_DEVIATIONS / _SIMULATIONS**0.5) for name, s in spreads.items()}

    def _by_tape(self, rng: np.random.Generator) -> list[Any] | None:
        try:
            tape = stored.RoundingTape(self.tape, self.storage, rng)
            return tape.gradients(self.forward, *self.forward.operands(self.tensors))
        except Untraceable:  # a rounding has led the baseline out of its domain
            return None

    def _by_library(self, rng: np.random.Generator) -> list[Any] | None:
        forward, roundings = self.forward, stored_library.Roundings(self.storage, rng)
        try:
            found = stored_library.gradients(
                self.baseline.library, forward.on_copies, *forward.operands(self.tensors), roundings
            )
        except Exception:  # the baseline has accepted the real values, so this is about the others
            return None
        noise = roundings.noise(dtypes.widen(forward.outputs[forward.floats[0]])) / 3
        return [
            g + self._closed_forms[name] * noise if g.shape == noise.shape else g
            for name, g in zip(self.names, found, strict=True)
        ]

    @cached_property
    def _largest(self) -> float:
        floats = [x for x in self.tensors.values() if x.dtype.kind == "f"]
        return max(np.abs(x[np.isfinite(x)]).max(initial=1) for x in floats)

    @property
    def _may_overflow(self) -> bool:
        return self._largest**4 > self.storage.largest

    @property
    def _underflow(self) -> float:
        return _UNDERFLOWS * self.storage.smallest_subnormal * self._largest

    @cached_property
    def _estimated(self) -> ByGradient:
        """As if each step were narrow. It takes exact inputs for rounded ones, so it is blunt."""
        budgets = derive(
            self.baseline,
            list(self.baseline.arguments.values()),
            list(self.references.values()),
            dtype=self.subject.dtype,
            precision=self.subject.precision.model_copy(update={"compute": self.storage.name}),
            library=self.baseline.library,
            seed=self.subject.seed,
        )
        return {
            name: budget.radius + self._closed_forms[name]
            for name, budget in zip(self.references, budgets, strict=True)
        }

    @cached_property
    def _closed_forms(self) -> ByGradient:
        """An activation's slope is often a difference such as `1 - y`."""
        output, roundoff = self.forward.floats[0], self.storage.roundoff
        y, g = self.forward.outputs[output], self.tensors[self.forward.upstream_name(output)]
        lost = np.abs(g) * np.minimum(np.abs(dtypes.widen(y)), 1)
        logs = stored.log_probabilities(y, self.storage)
        allowances = dict.fromkeys(self.names, 0.0)
        for name, reference in self.references.items():
            if reference.shape == y.shape:
                allowances[name] = (2 * roundoff + 8 * self.roundoff) * lost
                if logs is not None:
                    allowances[name] += 2 * roundoff * np.minimum(-logs, 16) * np.abs(g - reference)
        return allowances
