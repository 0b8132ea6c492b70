"""What a gradient may be. Each allowance is worked out only once the one before has failed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import dtypes
from ..budget import Budget
from ..domain import LeftOut
from ..engine.expectation import Expectation, Outputs, Score
from ..engine.fault import Fault
from ..engine.subject import Subject
from ..engine.trial import Trial
from ..errors import UsageError
from ..precision import working_format
from . import kinks
from .allowances import Allowances, ByGradient
from .factor import unexplained_factor
from .forward import Forward, gradient_name

_OPAQUE_ROUNDINGS = 1024  # nothing is known of the formula behind finite differences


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
    def _saved(self) -> Allowances:
        return Allowances(self, self._forward)

    @cached_property
    def _widening(self) -> Iterator[ByGradient]:
        return self._saved.widening()

    @cached_property
    def _upstream_size(self) -> float:
        names = map(self._forward.upstream_name, self._forward.floats)
        return max(np.abs(self._saved.tensors[name]).max(initial=0) for name in names)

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
        with np.errstate(all="ignore"):
            score = self._judge_elements(actual)
            if self._smooth and self._saved.is_narrow:
                for name in self.judged:
                    self._judge_factor(name, actual)
        return score

    def _judge_elements(self, actual: Outputs) -> Score:
        self.budgets = self._smooth or self._narrowest
        while True:
            try:
                score = super().judge(actual)
            except Fault as fault:
                if fault.kind != "values":
                    raise
            else:
                # The second estimate leaves ties unjudged, whatever their shares add up to.
                if score.method != "sampled" or not score.unjudged:
                    return score
                break
            if (allowances := next(self._widening, None)) is None:
                break
            self.budgets = self._smooth = _widened(self._narrowest, allowances)
        if self.baseline.library == "numpy" and self._saved.tape.is_smooth:
            return super().judge(actual)
        return self._judge_kinks(actual)

    def _judge_factor(self, name: str, actual: Outputs) -> None:
        reference, budget = self.references[name], self._smooth[name]
        error = dtypes.widen(actual[name]) - reference
        factor = unexplained_factor(
            reference,
            error,
            radius=budget.radius,
            one_sided=self._narrowest[name].radius,
            simulated=(errors[name] for errors in self._saved.errors()),
            storage=self._saved.storage,
        )
        if factor:
            radius = np.where(factor.elements, factor.explained * np.abs(reference), budget.radius)
            self.budgets = self._smooth | {name: replace(budget, radius=radius, ends=None)}
            side = "large" if factor.excess > 0 else "small"
            message = (
                f"{name} is {abs(factor.excess):.2%} too {side} as a whole, and roundings explain "
                f"{factor.explained:.2%}."
            )
            wrong = np.asarray(factor.elements & (np.abs(error) > radius))
            raise Fault("values", message, dict(actual), {name: wrong})

    def _numerical(self) -> dict[str, Budget]:
        forward, step = self._forward, self._case.step
        reason = "finite differences of the " + (
            "forward kernel" if step else f"baseline, because {forward.opaque}"
        )
        budgets = {}
        for name, slopes in zip(
            forward.wanted, forward.slopes(self._saved.tensors, step), strict=True
        ):
            error = slopes.error
            if not step:
                typical = np.nan_to_num(slopes.terms).mean() if error.size else 0
                terms = slopes.terms + typical + self._upstream_size
                share = _OPAQUE_ROUNDINGS * working_format(self.subject.dtype).roundoff
                error = (
                    error
                    + (share + 4 * max(self._saved.storage.roundoff, self._saved.roundoff)) * terms
                )
            radius = np.asarray(np.where(error < np.inf, error, np.inf))
            inputs = list(self.baseline.arguments.values())
            budgets[gradient_name(name)] = Budget(
                self.references[gradient_name(name)], radius, "sampled", reason, inputs=inputs
            )
        return budgets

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

        x = np.concatenate([self._saved.tensors[name].ravel() for name in wanted])
        reference, found, smooth = joined(self.references), joined(actual), self.budgets
        self._smooth, size = smooth, np.abs(reference) + np.abs(found)
        allowed = joined({name: smooth[name].radius for name in names})
        if smooth[names[0]].method == "sampled":
            share = max(2.0**-16, 2 * self._saved.storage.roundoff)
            allowed = np.minimum(allowed, size / 64 + share * self._upstream_size)
        allowed += 2 * self._saved.storage.roundoff * size + self._saved.storage.smallest_subnormal

        around = kinks.Neighbourhood(gradient, x, reference, self.subject.seed)
        for below, above, ties in around.kinks(found, self._saved.roundoff):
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
    below: ByGradient,
    above: ByGradient | None = None,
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
