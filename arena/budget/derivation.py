"""From a baseline and its inputs to a budget for each output."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..dtypes import is_float, widen
from ..precision import Precision, working_format
from ..tracing import Term, Untraceable, trace
from .acceptance import Budget
from .blocks import keep_freed_memory
from .bounds import Bounds
from .notes import any_of, spread_to, wide
from .ranking import RankedChoices
from .sampled_runs import Baseline, Runs
from .simulation import Simulation
from .units import Units, units_for

_SIMULATIONS = 16
_DEVIATIONS = 9  # of the simulated error, in a radius
_FEW_ADDITIONS = 8  # up to here, worst cases add up to no more than that


def derive(
    baseline: Baseline,
    inputs: Sequence[np.ndarray],
    references: Sequence[np.ndarray],
    *,
    dtype: str,
    precision: Precision,
    library: str = "numpy",
    seed: int = 0,
) -> list[Budget]:
    """A budget for each of `references`, the outputs of `baseline` on the widened `inputs`."""
    keep_freed_memory()
    references = [np.asarray(reference) for reference in references]
    step = precision.compute or working_format(dtype).name
    units = units_for(step, precision.accumulate or working_format(step).name, precision.fast_math)
    try:
        if library != "numpy":
            raise Untraceable(f"the baseline runs in {library}")
        with np.errstate(all="ignore"):
            budgets = _traced(baseline, inputs, references, units, seed)
    except Untraceable as reason:
        from .sampled import estimate

        bounds = estimate(Runs(baseline, inputs, references, seed), units, library)
        budgets = [
            Budget(reference, np.asarray(2.0 * bound), "sampled", str(reason), inputs=inputs)
            for reference, bound in zip(references, bounds, strict=True)
        ]
    if precision.normwise:
        for budget in budgets:
            _make_normwise(budget, units)
    return budgets


def _traced(
    baseline: Baseline, inputs: Any, references: Sequence[np.ndarray], units: Units, seed: int
) -> list[Budget]:
    def run(bounds: Bounds) -> list[Budget]:
        terms = trace(bounds, baseline, [bounds.given(array) for array in inputs])
        if len(terms) != len(references):
            raise Untraceable("tracing changes the number of outputs")
        return [
            _budget(bounds.units, *pair, inputs) for pair in zip(terms, references, strict=True)
        ]

    budgets = run(bounds := Bounds(units))
    # Worst cases of narrow roundings swamp any long computation, so those are simulated. A few
    # simulations could miss the far side of a jump, though.
    if units.step.digits < 24 and bounds.additions > _FEW_ADDITIONS and not bounds.met_jump:
        others = run(Bounds(units_for("float32", units.accumulator.name, units.fast_math)))
        radii = _simulated(baseline, inputs, references, units, seed)
        for budget, other, radius in zip(budgets, others, radii, strict=True):
            if is_float(budget.reference.dtype):
                budget.radius = np.asarray(np.fmin(budget.radius, other.radius + radius))
                budget.ends = None
    if bounds.met_between:
        for budget, strict in zip(budgets, run(Bounds(units, honours_between=False)), strict=True):
            budget.imprecision = np.minimum(strict.radius, budget.radius)
    return budgets


def _budget(units: Units, term: Term, reference: np.ndarray, inputs: Any) -> Budget:
    value, note = term
    radius = None if note is None or note.stored else units.final_radius(term)
    _check_unchanged(np.asarray(value), reference, radius)
    if radius is None:
        return Budget(reference, np.broadcast_to(0.0, reference.shape), inputs=inputs)
    if note.overflowed is not None:
        radius = np.where(abs(reference) > units.step.largest, note.overflowed, radius)
    budget = Budget(reference, np.asarray(spread_to(radius, reference.shape)), inputs=inputs)
    if note.whole and not any(is_float(array.dtype) for array in inputs):
        budget.is_integer_sum = bool(np.all(note.sums[1] <= 2.0**53))
    if note.overflowed is not None:  # an output dtype with more range may hold infinity too
        low, high, largest = reference - radius, reference + radius, units.step.largest
        budget.ends = np.where(low < -largest, -np.inf, low), np.where(high > largest, np.inf, high)
    elif note.ordering is not None:
        slots = spread_to(note.slots, reference.shape)
        budget.choices = RankedChoices(reference, budget.radius, note.ordering, slots)
    elif note.ends is not None:
        low, high = (spread_to(end, reference.shape) for end in note.ends)
        budget.ends = np.minimum(low, reference), np.maximum(high, reference)
    return budget


def _check_unchanged(value: np.ndarray, reference: np.ndarray, radius: Any) -> None:
    if value.shape != reference.shape:
        raise Untraceable("tracing changes the shape of an output")
    if not any_of(differs := value != reference):
        return
    differs = differs & ~(np.isnan(value) & np.isnan(reference))
    if radius is not None:  # BLAS and SIMD code may round another way on other addresses
        differs = differs & ~(abs(wide(value) - reference) <= radius / 2) & (radius < np.inf)
    if any_of(differs):
        raise Untraceable("the baseline gives other values when it is traced")


def _simulated(
    baseline: Baseline, inputs: Any, references: Sequence[np.ndarray], units: Units, seed: int
) -> list[np.ndarray]:
    """The radius that narrow roundings need, by the root mean square of their simulated effect."""
    rng = np.random.default_rng(seed)
    given, centres = [widen(array) for array in inputs], [wide(array) for array in references]
    squares = [np.zeros(centre.shape) for centre in centres]
    for run in range(_SIMULATIONS):
        simulation = Simulation(units, rng, truncates=units.step.name == "tf32" and run % 2 == 0)
        terms = trace(simulation, baseline, [simulation.constant(array) for array in given])
        for total, term, centre in zip(squares, terms, centres, strict=True):
            if term[0].shape != centre.shape:
                raise Untraceable("the shape of an output depends on rounding")
            total += np.square(wide(term[0]) - centre)
    return [
        _DEVIATIONS * np.sqrt(total / _SIMULATIONS) + units.rounding * abs(centre) + units.tiny
        for total, centre in zip(squares, centres, strict=True)
    ]


def _make_normwise(budget: Budget, units: Units) -> None:
    """Every element may err as much as the worst one, and by some roundings of the largest."""
    if not is_float(budget.reference.dtype):
        return
    size, judged = np.abs(wide(budget.reference)), budget.radius < np.inf
    if not np.isfinite(size).all():  # such algorithms spread a NaN or an infinity everywhere
        budget.radius = np.where(np.isnan(size), budget.radius, np.inf)
    else:
        worst = budget.radius.max(initial=0, where=judged)
        common = worst + 4 * units.rounding * np.log2(size.size + 2) * size.max(initial=0)
        budget.radius = np.where(judged, common, np.inf)
    budget.ends = None
