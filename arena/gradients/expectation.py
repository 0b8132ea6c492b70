"""What a gradient may be. Each allowance is worked out only once the one before has failed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import dtypes
from ..budget import Budget, derive
from ..domain import LeftOut
from ..engine.expectation import Expectation, Outputs, Score
from ..engine.fault import Fault
from ..engine.subject import Subject
from ..engine.trial import Trial
from ..errors import UsageError
from ..precision import working_format
from ..tracing import Untraceable
from . import kinks, stored
from .forward import Forward, gradient_name
from .tape import Tape

_SIMULATIONS, _AT_ONCE = 12, 4
_DEVIATIONS = 6  # of the simulated error, in an allowance
_OPAQUE_ROUNDINGS = 1024  # nothing is known of the formula behind finite differences
_COMMON_ROUNDINGS = 10  # that all elements may share: a saved log-sum-exp below 16 costs 8
_UNDERFLOWS = 16  # steps of the subnormal range, for each unit of the largest input

Allowances = Mapping[str, Any]


class GradientExpectation(Expectation):
    def __init__(self, subject: Subject, trial: Trial, tensors: Outputs | None = None) -> None:
        vars(trial.source)["forward"].check_saved_outputs(trial.tensors)
        super().__init__(subject, trial, tensors)
        self._smooth: dict[str, Budget] = {}  # the widest budgets so far, without any kinks

    @property
    def _case(self) -> Any:
        return self.trial.case

    @property
    def _forward(self) -> Forward:
        return vars(self.trial.source)["forward"]

    @property
    def _is_numerical(self) -> bool:
        return bool(self._case.step or self._forward.opaque)

    @cached_property
    def _tensors(self) -> dict[str, np.ndarray]:
        return {name: dtypes.widen(x) for name, x in self.baseline.arguments.items()}

    @cached_property
    def _storage(self) -> dtypes.FloatFormat:
        forward = self._forward
        formats = [dtypes.format_of(forward.outputs[name].dtype) for name in forward.floats]
        formats += [dtypes.format_of(self.rounded[name].dtype) for name in self.rounded]
        return min(formats, key=lambda form: form.digits)

    @cached_property
    def _roundoff(self) -> float:
        compute = self.subject.precision.compute
        return (dtypes.FORMATS[compute] if compute else working_format(self.subject.dtype)).roundoff

    @cached_property
    def _upstream_size(self) -> float:
        names = map(self._forward.upstream_name, self._forward.floats)
        return max(np.abs(self._tensors[name]).max(initial=0) for name in names)

    @cached_property
    def budgets(self) -> dict[str, Budget]:
        return self._narrowest

    @cached_property
    def _narrowest(self) -> dict[str, Budget]:
        budgets = self._numerical() if self._is_numerical else super().budgets
        # An infinite slope is no number to agree on.
        share = self._case.relative_error
        return _widened(
            budgets,
            {
                n: np.where(np.isfinite(r), share * np.abs(r), np.inf)
                for n, r in self.references.items()
            },
        )

    def judge(self, actual: Outputs) -> Score:
        if self.subject.tolerance or self._is_numerical:
            return super().judge(actual)
        if self._smooth:
            self.budgets = self._smooth
        while True:
            try:
                score = super().judge(actual)
            except Fault as fault:
                if fault.kind != "values":
                    raise
            else:
                self._judge_common_factor(actual)
                # The second estimate leaves ties unjudged, whatever their shares add up to.
                if score.method != "sampled" or not score.unjudged:
                    return score
                break
            if (allowances := next(self._allowances, None)) is None:
                break
            self.budgets = self._smooth = _widened(self._narrowest, allowances)
        if self.baseline.library == "numpy" and self._tape.is_smooth:
            return super().judge(actual)
        return self._judge_kinks(actual)

    @cached_property
    def _is_ordinary(self) -> bool:
        """Whether all float inputs are of a size near 1, far from both ends of any range."""
        floats = [x for x in self._tensors.values() if x.dtype.kind == "f" and x.size]
        return all(np.abs(x).max() < 16 and np.abs(x).mean() > 1 / 16 for x in floats)

    def _judge_common_factor(self, actual: Outputs) -> None:
        """An estimated allowance is a worst case for each element, which few reach together."""
        if self.baseline.library == "numpy" or not self._smooth or not self._is_ordinary:
            return
        limit = _COMMON_ROUNDINGS * max(self._storage.roundoff, self._roundoff)
        if self.subject.precision.accumulate or self._storage.digits >= 24:
            return
        for name in self.judged:
            reference, radius = self.references[name], self._smooth[name].radius
            firm = np.abs(reference) > 4 * radius
            if len(np.unique(reference[firm])) < 32:  # equal values round alike
                continue
            right = reference[firm]
            excess = (dtypes.widen(actual[name])[firm] - right) / right
            used = np.median(excess * np.abs(right) / radius[firm])
            if abs(np.median(excess)) > limit and abs(used) > 0.4:
                allowances = {n: self._smooth[n].radius for n in self._smooth}
                allowances[name] = np.where(firm, limit / 2 * np.abs(reference), radius)
                self.budgets = _widened(self._narrowest, allowances)
                super().judge(actual)

    def _numerical(self) -> dict[str, Budget]:
        forward, step = self._forward, self._case.step
        reason = "finite differences of the " + (
            "forward kernel" if step else f"baseline, because {forward.opaque}"
        )
        budgets = {}
        for name, slopes in zip(forward.wanted, forward.slopes(self._tensors, step), strict=True):
            error = slopes.error
            if not step:
                typical = np.nan_to_num(slopes.terms).mean() if error.size else 0
                terms = slopes.terms + typical + self._upstream_size
                share = _OPAQUE_ROUNDINGS * working_format(self.subject.dtype).roundoff
                error = error + (share + 4 * max(self._storage.roundoff, self._roundoff)) * terms
            radius = np.asarray(np.where(error < np.inf, error, np.inf))
            inputs = list(self.baseline.arguments.values())
            budgets[gradient_name(name)] = Budget(
                self.references[gradient_name(name)], radius, "sampled", reason, inputs=inputs
            )
        return budgets

    @cached_property
    def _allowances(self) -> Iterator[Allowances]:
        """Ever more of what working from saved, rounded values may cost."""
        return self._by_tape() if self.baseline.library == "numpy" else self._by_reruns()

    @cached_property
    def _tape(self) -> Tape:
        (tape := Tape()).gradients(self._forward, *self._forward.operands(self._tensors))
        return tape

    def _by_tape(self) -> Iterator[Allowances]:
        forward, rng = self._forward, np.random.default_rng(self.subject.seed)
        operands = forward.operands(self._tensors)
        names = [gradient_name(n) for n in forward.baseline.arguments if n in forward.wanted]
        exact = self._tape
        if not stored.has_intermediates(exact):
            if stored.multiplies_by_itself(exact):
                yield dict.fromkeys(names, self._storage.smallest_subnormal)
            return
        spreads = dict.fromkeys(names, 0.0)
        for run in range(1, _SIMULATIONS + 1):
            try:
                found = stored.RoundingTape(exact, self._storage, rng).gradients(forward, *operands)
            except Untraceable:  # a rounding has led the baseline out of its domain
                found = [np.nan] * len(names)
            for name, gradient in zip(names, found, strict=True):
                spreads[name] = np.hypot(spreads[name], gradient - self.references[name])
            if run % _AT_ONCE == 0:
                yield {
                    n: spread * (_DEVIATIONS / _SIMULATIONS**0.5) for n, spread in spreads.items()
                }

    def _by_reruns(self) -> Iterator[Allowances]:
        subject, forward, storage = self.subject, self._forward, self._storage
        allowances: dict[str, Any] = dict.fromkeys(self.references, 0.0)
        if storage.roundoff > self._roundoff:
            # Storing a value flushes nothing. tf32 has the digits of float16 without its range.
            is_in_range = storage.name == "float16" and self._is_ordinary
            compute = "tf32" if is_in_range else storage.name
            budgets = derive(
                self.baseline,
                list(self.baseline.arguments.values()),
                list(self.references.values()),
                dtype=subject.dtype,
                precision=subject.precision.model_copy(update={"compute": compute}),
                library=self.baseline.library,
                seed=subject.seed,
            )
            largest = max(np.abs(x).max(initial=1) for x in self._tensors.values())
            floor = _UNDERFLOWS * storage.smallest_subnormal * largest if is_in_range else 0
            allowances = {n: b.radius + floor for n, b in zip(allowances, budgets, strict=True)}
        # An activation's slope is often a difference such as `1 - y`.
        y, g = forward.outputs[forward.floats[0]], forward.upstream_name(forward.floats[0])
        lost = np.abs(self._tensors[g]) * np.minimum(np.abs(dtypes.widen(y)), 1)
        for name, reference in self.references.items():
            if reference.shape == y.shape:
                allowances[name] += (2 * storage.roundoff + 8 * self._roundoff) * lost
                if (logs := stored.log_probabilities(y, storage)) is not None:
                    recovered = np.abs(self._tensors[g] - reference)
                    allowances[name] += 2 * storage.roundoff * np.minimum(-logs, 16) * recovered
        yield allowances

    def _judge_kinks(self, actual: Outputs) -> Score:
        wanted = self._forward.wanted
        names = [gradient_name(name) for name in wanted]
        ends = np.cumsum([self.references[name].size for name in names])[:-1]

        def joined(arrays: Mapping[str, Any]) -> np.ndarray:
            return np.concatenate([dtypes.widen(arrays[name]).ravel() for name in names])

        def split(flat: np.ndarray) -> dict[str, np.ndarray]:
            parts = zip(names, np.split(flat, ends), strict=True)
            return {name: part.reshape(self.references[name].shape) for name, part in parts}

        def gradient(x: np.ndarray) -> np.ndarray | None:
            try:
                return joined(
                    self.baseline.evaluate(dict(zip(wanted, split(x).values(), strict=True)))
                )
            except (LeftOut, UsageError):
                return None

        x = np.concatenate([self._tensors[name].ravel() for name in wanted])
        reference, found, smooth = joined(self.references), joined(actual), self.budgets
        self._smooth, size = smooth, np.abs(reference) + np.abs(found)
        allowed = joined({name: smooth[name].radius for name in names})
        if smooth[names[0]].method == "sampled":
            share = max(2.0**-16, 2 * self._storage.roundoff)
            allowed = np.minimum(allowed, size / 64 + share * self._upstream_size)
        allowed += 2 * self._storage.roundoff * size + self._storage.smallest_subnormal

        around = kinks.Neighbourhood(gradient, x, reference, self.subject.seed)
        for below, above, ties in around.kinks(found, self._roundoff):
            self.budgets = _widened(smooth, split(below), split(above), on_purpose=True)
            try:
                score = super().judge(actual)
            except Fault as fault:
                failure = fault
                continue
            masks = split(kinks.unbalanced(ties, found - reference, allowed))
            if not (wrong := {name: mask for name, mask in masks.items() if mask.any()}):
                return score
            self.budgets = smooth
            message = f"The shares of tied elements do not add up in {next(iter(wrong))}."
            failure = Fault("values", message, dict(actual), wrong)
        raise failure


def _widened(
    budgets: Mapping[str, Budget],
    below: Allowances,
    above: Allowances | None = None,
    on_purpose: bool = False,
) -> dict[str, Budget]:
    """`on_purpose` allows other right answers, which does not make an element unjudged."""
    widened = {}
    for name, budget in budgets.items():
        down, up = below[name], (above or below)[name]
        more = np.maximum(down, up)
        more = np.where(more < np.inf, more, np.inf)
        ends = None
        if budget.ends or above:
            radius = budget.radius
            low, high = budget.ends or (budget.reference - radius, budget.reference + radius)
            ends = np.asarray(low - down), np.asarray(high + up)
        imprecision = budget.radius if budget.imprecision is None else budget.imprecision
        widened[name] = replace(
            budget,
            radius=np.asarray(budget.radius + more),
            ends=ends,
            imprecision=np.asarray(imprecision if on_purpose else imprecision + more),
        )
    return widened
