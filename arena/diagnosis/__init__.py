"""One sentence on what is probably wrong with a kernel, or nothing where no evidence fits."""

from collections.abc import Callable

from . import arrangement, conditions, magnitude, rounding, values
from .evidence import Diagnosis, Evidence

__all__ = ["Diagnosis", "Evidence", "diagnose"]

# The most specific evidence comes first: a wrong tail can also look like a rounding error.
_RULES: tuple[Callable[[Evidence], Diagnosis | None], ...] = (
    conditions.layout,
    conditions.broadcast,
    conditions.rank,
    conditions.empty_axis,
    values.swallowed_nan,
    values.tied_positions,
    values.repeated_indices,
    values.wide_integers,
    conditions.equal_sizes,
    conditions.tail,
    conditions.padded_block,
    conditions.whole_tiles,
    conditions.gross_threshold,
    values.limit,
    magnitude.overflow,
    values.infinite_input,
    values.halves,
    arrangement.constant_result,
    arrangement.moved_elements,
    rounding.truncation,
    magnitude.small_inputs,
    magnitude.common_offset,
    arrangement.factor_or_offset,
    arrangement.region,
    rounding.unrepeatable,
    rounding.smooth_error,
    rounding.narrow_precision,
    conditions.threshold,
    arrangement.fixed_region,
    arrangement.rounded_to_narrower,
    values.sign,
)


def diagnose(evidence: Evidence) -> Diagnosis | None:
    fault = evidence.fault
    if fault.kind != "values":
        return conditions.qualify(evidence)
    if evidence.smallest.expected.is_custom:
        return None  # the baseline's answer is only one of the right ones
    return next(filter(None, (rule(evidence) for rule in _RULES)), None)
