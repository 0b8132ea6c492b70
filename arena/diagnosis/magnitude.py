"""Faults that come and go with the size of the values: found by scaling and shifting them."""

import numpy as np

from ..dtypes import format_of
from .evidence import Diagnosis, Evidence, Result, fails, passes


def _scaled(evidence: Evidence, base: Result, factor: float) -> Result | None:
    return evidence.mapped(base, lambda x: x * factor)


def _largest(result: Result) -> float:
    return max((float(np.abs(x).max(initial=0)) for x in result.floats.values()), default=0.0)


def overflow(evidence: Evidence) -> Diagnosis | None:
    base: Result | None = evidence.small
    assert base
    if np.isinf(_largest(base)):  # an infinity may stand for any large value
        top = min(format_of(base.trial.tensors[name].dtype).largest for name in base.floats) ** 0.5
        base = evidence.mapped(base, lambda x: np.where(np.isinf(x), np.sign(x) * top, x))
    if base is None or not base.failed or not 4 < (largest := _largest(base)) < np.inf:
        return None
    if (
        np.isfinite(base.actual[base.wrong]).any()
        or not np.isfinite(base.rounded[base.wrong]).all()
    ):
        return None

    def is_finite(log_size: float) -> bool:
        result = _scaled(evidence, base, 2.0**log_size / largest)
        return result is not None and bool(np.isfinite(result.actual[base.wrong]).all())

    low, high = 0.0, float(np.log2(largest))
    if not is_finite(low):
        return None
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if is_finite(middle) else (low, middle)
    return Diagnosis(
        "overflow",
        f"An intermediate overflows or underflows: the result is {base.actual[base.wrong][0]} once "
        f"inputs exceed about {2.0**high:.3g} in size, although the right one is finite.",
    )


def _relative_errors(result: Result) -> np.ndarray:
    keep = result.reference != 0
    return result.error[keep] / result.reference[keep]


def small_inputs(evidence: Evidence) -> Diagnosis | None:
    """A lost epsilon errs to one side; cancellation near zero errs by the rounding of 1."""
    roomy = evidence.ordinary
    if not roomy.is_finite or roomy.actual.size < 8:
        return None
    for name, x in roomy.floats.items():
        size = float(np.sqrt(np.mean(x * x))) if x.size else 0
        small, large = (
            evidence.with_values(roomy, {name: x * (target / size)}) if size else None
            for target in (2.0**-10, 2.0**6)
        )
        if not (
            small and large and small.is_finite and large.is_finite and small.wrong.mean() > 0.5
        ):
            continue
        near, far = _relative_errors(small), _relative_errors(large)
        if not near.size or not far.size or large.wrong.mean() > 0.05:
            continue
        if np.median(np.abs(near)) < 30 * np.median(np.abs(far)):
            continue
        if np.abs(small.error).max() < 8 * 2.0**-24 and np.abs(np.sign(near).mean()) < 0.7:
            return Diagnosis(
                "cancellation",
                f"Small values of {name} lose their digits: the error stays near "
                f"{np.abs(small.error).max():.0e} however small the result, as when two numbers "
                "near 1 cancel.",
            )
        keeps_its_size = np.abs(large.reference).max() < 2**13 * np.abs(small.reference).max()
        if np.abs(np.sign(near).mean()) > 0.9 and keeps_its_size:
            return Diagnosis(
                "epsilon",
                f"The error grows as {name} gets smaller, always to one side, and vanishes for "
                "large values: an epsilon is missing, misplaced or of another size.",
            )
    return None


def common_offset(evidence: Evidence) -> Diagnosis | None:
    roomy = evidence.ordinary
    if not roomy.floats or not evidence.small.is_finite:
        return None
    for name, x in roomy.floats.items():
        spread = np.random.default_rng(0).standard_normal(x.shape)
        centred, near, far = (
            evidence.with_values(roomy, {name: spread + by}) for by in (0, 32, 512)
        )
        if not (centred and near and far and fails(far) and far.is_finite and near.is_finite):
            continue
        scale, errors = (
            np.abs(centred.reference).max(),
            [np.abs(r.error).max() for r in (centred, near, far)],
        )
        ignores_offset = np.abs(far.reference).max() < 4 * scale
        is_rounding = passes(centred) or errors[0] < 1e-5 * scale
        if ignores_offset and is_rounding and errors[2] > 4 * errors[1] and errors[1] < 0.1 * scale:
            return Diagnosis(
                "cancellation",
                f"The error grows with an offset common to the values of {name}, which the right "
                "result does not feel: large numbers are subtracted late, and cancel.",
            )
    return None
