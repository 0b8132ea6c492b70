"""What the outputs of one trial must be, and the judgement of what a kernel gave."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from .. import dtypes
from ..case import TestCase
from ..compare import compare, identical, largest_errors
from ..errors import UsageError
from ..scope import Scope
from .baseline import Baseline
from .fault import Fault
from .subject import Subject
from .trial import ANY_VALUE, Trial, run_step

if TYPE_CHECKING:
    from ..budget import Budget

Outputs = Mapping[str, np.ndarray]

_FEW_ULP = 4  # up to here, the largest error needs no second look


@dataclass(slots=True)
class Score:
    """How a result that passed came out."""

    method: str = "exact"
    reason: str | None = None
    unjudged: int = 0
    used: float = 0.0
    max_abs: float = 0.0
    max_ulp: float = 0.0
    ordinary_ulp: float = 0.0  # as in `Accuracy`


@cache  # pydantic is slow to say that an attribute is missing
def _expectation_type(case: type[TestCase]) -> type[Expectation] | None:
    return getattr(case, "expectation_type", None)


def _largest_step(result: np.ndarray) -> float:
    """One ULP of the largest finite value."""
    if not dtypes.is_float(result.dtype):
        return 1.0
    form, sizes = dtypes.format_of(result.dtype), np.abs(dtypes.widen(result))
    largest = np.max(sizes, where=sizes < np.inf, initial=form.smallest_normal)
    return math.ldexp(1, math.frexp(largest)[1] - form.digits)


class Expectation:
    def __new__(cls, subject: Subject, trial: Trial, tensors: Outputs | None = None) -> Expectation:
        # A gradient has more right answers, whoever asks for its expectation.
        return super().__new__(_expectation_type(type(trial.case)) or cls)

    def __init__(self, subject: Subject, trial: Trial, tensors: Outputs | None = None) -> None:
        self.subject, self.trial = subject, trial
        self.baseline = baseline = Baseline(subject, trial)
        if tensors:
            baseline.arguments |= tensors
        self.references = baseline.evaluate()
        self.dtypes: dict[str, np.dtype | None] = {}
        self.rounded: dict[str, np.ndarray] = {}
        for name, reference in self.references.items():
            self.dtypes[name] = dtype = baseline.dtype_of(name, reference)
            self.rounded[name] = reference if dtype is None else dtypes.narrow(reference, dtype)
        self.judged = list(self.references)
        for key in subject.excluded:
            self.judged = [name for name in self.judged if name not in baseline.select(key)]
        if not self.judged:
            raise UsageError(f"no output of {trial.op.type} is left to check")
        self.calls = 0

    @cached_property
    def budgets(self) -> dict[str, Budget]:
        from ..budget import derive

        subject, baseline = self.subject, self.baseline
        budgets = derive(
            baseline,
            list(baseline.arguments.values()),
            list(self.references.values()),
            dtype=subject.dtype,
            precision=subject.precision,
            library=baseline.library,
            seed=subject.seed,
        )
        return dict(zip(self.references, budgets, strict=True))

    @property
    def is_custom(self) -> bool:
        return type(self.trial.case).judge is not TestCase.judge

    def accepts(self, actual: Outputs) -> bool:
        try:
            self.judge(actual)
        except Fault:
            return False
        return True

    def judge(self, actual: Outputs) -> Score:
        """Check dtype, then shape, then every value. Raises `Fault`."""
        for name in self.judged:
            self.check_form(name, actual[name])
        score, wrong = Score(), {}
        custom = self._custom(actual)
        mask: np.ndarray | None
        for name in self.judged:
            if name in custom:
                score.method, mask = "custom", custom[name]
            else:
                mask = self._wrong(name, actual[name], score)
            if mask is not None and mask.any():
                wrong[name] = mask
        if wrong:
            name, mask = next(iter(wrong.items()))
            message = f"{np.count_nonzero(mask):,} of {mask.size:,} elements of {name} are wrong."
            if mask.size == 1:
                message = f"The one element of {name} is wrong."
            raise Fault("values", message, dict(actual), wrong)
        return score

    def check_form(self, name: str, actual: np.ndarray) -> None:
        dtype, shape = self.dtypes[name], self.references[name].shape
        if actual.dtype.kind not in "iu" if dtype is None else actual.dtype != dtype:
            wanted = "an integer type" if dtype is None else dtypes.name_of(dtype)
            raise Fault("dtype", f"Output {name} has dtype {actual.dtype}, expected {wanted}.")
        if actual.shape != shape:
            raise Fault("shape", f"Output {name} has shape {actual.shape}, expected {shape}.")

    def _wrong(self, name: str, actual: np.ndarray, score: Score) -> np.ndarray | None:
        rounded = self.rounded[name]
        if identical(actual, rounded):
            score.unjudged += self._made_nans(name)
            return None
        max_abs, max_ulp = largest_errors(actual, rounded)
        if self.subject.tolerance:
            score.method = "stated"
            wrong = self._past_tolerance(actual, rounded, max_abs, score)
            if wrong is not None and ANY_VALUE in self.trial.probe.values.values():
                excused = wrong & ~self._past_budget(name, actual, Score())[0]
                if excused.any():
                    return self._wrong(name, np.where(excused, rounded, actual), score)
            if max_ulp > _FEW_ULP and wrong is None:
                near_zero = np.abs(dtypes.widen(rounded)) <= self.subject.tolerance[0]
                max_ulp = largest_errors(np.where(near_zero, rounded, actual), rounded)[1]
        else:
            wrong, unjudged = self._past_budget(name, actual, score)
            score.unjudged += unjudged
            if unjudged:  # their errors say nothing about the kernel
                return wrong
            if max_ulp > _FEW_ULP and dtypes.is_float(rounded.dtype) and not wrong.any():
                max_abs, max_ulp = self._telling_errors(name, actual)
        score.max_abs, score.max_ulp = max(score.max_abs, max_abs), max(score.max_ulp, max_ulp)
        if max_ulp > score.ordinary_ulp and self.trial.probe.is_ordinary:
            scaled = min(max_ulp, max_abs / _largest_step(rounded))
            score.ordinary_ulp = max(score.ordinary_ulp, scaled)
        return wrong

    def _telling_errors(self, name: str, actual: np.ndarray) -> tuple[float, float]:
        """The largest errors, without other right answers, and without the ULP of a zero."""
        budget, rounded = self.budgets[name], self.rounded[name]
        actual = np.where(budget.has_choice(), rounded, actual)
        away_from_zero = np.where(budget.is_near_zero(), rounded, actual)
        return largest_errors(actual, rounded)[0], largest_errors(away_from_zero, rounded)[1]

    def _made_nans(self, name: str) -> int:
        """NaNs that the baseline made from numbers. A kernel that agrees has shown nothing."""
        reference = self.references[name]
        if reference.dtype.kind != "f" or not (count := np.count_nonzero(reference != reference)):
            return 0
        return 0 if any(np.isnan(t).any() for t in self.baseline.arguments.values()) else int(count)

    def _past_tolerance(
        self, actual: np.ndarray, rounded: np.ndarray, max_abs: float, score: Score
    ) -> np.ndarray | None:
        if not dtypes.is_float(rounded.dtype):
            return np.asarray(actual != rounded)
        assert self.subject.tolerance
        atol, rtol = self.subject.tolerance
        passed = compare(actual, rounded, atol=atol, rtol=rtol) is None
        if passed and not rtol:
            score.used = max(score.used, max_abs / atol if atol else 0.0)
            return None
        got, wanted = dtypes.widen(actual), dtypes.widen(rounded)
        with np.errstate(all="ignore"):
            if not passed:
                return ~np.asarray(np.isclose(got, wanted, rtol, atol, equal_nan=True))
            shares = np.abs(got - wanted) / (atol + rtol * np.abs(wanted))
        score.used = max(score.used, float(np.fmax.reduce(shares, axis=None, initial=0)))
        return None

    def _past_budget(self, name: str, actual: np.ndarray, score: Score) -> tuple[np.ndarray, int]:
        budget = self.budgets[name]
        found = budget.assess(actual, self.rounded[name].dtype)
        wrong = np.asarray(found.wrong)
        if score.method != "sampled":
            score.method, score.reason = budget.method, budget.reason
        if wrong.any() and self._flushed:
            other = self._flushed._wrong(name, actual, Score())
            return wrong & (False if other is None else other), found.unjudged
        score.used = max(score.used, found.used)
        return wrong, found.unjudged

    @cached_property
    def _flushed(self) -> Expectation | None:
        """The same trial on hardware that reads subnormal inputs as zero, if it has any."""
        flushed = {}
        for name, tensor in self.baseline.arguments.items():
            if dtypes.name_of(tensor.dtype) in ("float64", "float32", "bfloat16"):
                wide = dtypes.widen(tensor)
                subnormal = (np.abs(wide) < dtypes.format_of(tensor.dtype).smallest_normal) & (
                    wide != 0
                )
                if subnormal.any():
                    flushed[name] = np.where(subnormal, wide * 0, wide).astype(tensor.dtype)
        return Expectation(self.subject, self.trial, flushed) if flushed else None

    def _custom(self, actual: Outputs) -> dict[str, np.ndarray]:
        """Masks of wrong elements, for the outputs that the case judges itself."""
        case, source = self.trial.case, self.trial.source
        if not self.is_custom:
            return {}
        known = {
            name: dtypes.widen(t) for name, t in (self.baseline.arguments | self.references).items()
        }
        given = {name: dtypes.widen(array) for name, array in actual.items()}
        rights = run_step(case, "judge", source, lambda: case.judge(Scope(known, source), given))
        masks = {}
        for key, right in rights.items():
            [name, *_], right = self.baseline.select(key), np.asarray(right)
            shape = self.references[name].shape
            if right.dtype != bool or right.shape != shape[: right.ndim]:
                raise UsageError(
                    f"judge must give True, False or a boolean mask for {name}, of shape {shape} "
                    f"or its leading axes; it gave {right.dtype} of shape {right.shape}"
                )
            masks[name] = ~np.broadcast_to(right[(..., *[None] * (len(shape) - right.ndim))], shape)
        return masks
