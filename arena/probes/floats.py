"""Patterns of float values. Each shows a kind of fault that ordinary data hides."""

import math
from collections.abc import Callable

import numpy as np

from ..dtypes import FloatFormat

Rng = np.random.Generator
Shape = tuple[int, ...]
Pattern = Callable[[Rng, Shape, FloatFormat], np.ndarray]


def _signs(rng: Rng, shape: Shape) -> np.ndarray:
    return np.where(rng.random(shape) < 0.5, -1.0, 1.0)


def _huge(form: FloatFormat) -> float:
    """Far up the range, but low enough for honest kernels to rescale in their own way."""
    return form.largest**0.87


def _scaled(scale: Callable[[FloatFormat], float]) -> Pattern:
    return lambda rng, shape, form: rng.standard_normal(shape) * scale(form)


def _band(scale: Callable[[FloatFormat], float]) -> Pattern:
    return lambda rng, shape, form: rng.uniform(0.5, 1.5, shape) * scale(form)


def _planted(value: float, where: str) -> Pattern:
    def pattern(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
        values = rng.standard_normal(shape)
        inside = int(rng.integers(1, values.size - 1)) if values.size > 2 else 0
        values.flat[{"first": 0, "inside": inside, "last": -1}[where]] = value
        return values

    return pattern


def _masked(where: str) -> Pattern:
    def pattern(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
        length = shape[-1] if shape else 1
        values = rng.standard_normal(shape).reshape(-1, length)
        counts = rng.integers(0, length, (len(values), 1))
        counts[0] = length - 1
        mask = np.arange(length) < counts
        if where == "scattered":
            mask = rng.permuted(mask, axis=1)
        values[mask[:, ::-1] if where == "last" else mask] = -np.inf
        return values.reshape(shape)

    return pattern


def _log_spread(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    reach = min(math.log2(form.largest) / 2, 30)
    return np.ldexp(_signs(rng, shape) * rng.uniform(1, 2, shape), _exponents(rng, shape, reach))


def _exponents(rng: Rng, shape: Shape, reach: float) -> np.ndarray:
    return rng.integers(-int(reach), int(reach), shape, dtype=np.int32)


def _halfway(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    """Midpoints between neighbours in float16 and bfloat16, where rounding modes differ."""
    steps = np.where(rng.random(shape) < 0.5, 2.0**10, 2.0**7)
    return _signs(rng, shape) * (np.floor(rng.uniform(1, 2, shape) * steps) + 0.5) / steps


def _binary_fractions(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    """Ties for any quantiser whose step is a power of two."""
    return (2 * rng.integers(-8, 8, shape) + 1) / 2.0 ** rng.integers(2, 9, shape)


def _fixed_ends(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    values = rng.uniform(0.25, 1.25, shape)
    values.flat[:4] = values.flat[-4:] = 0.75
    return values


def _close_together(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    return 1 + rng.integers(0, 8, shape) * 2 * form.roundoff


def _sparse(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    """So few small integers that any sum of them is exact, with some at both ends of each row."""
    density = min(0.5, 24 / max(shape, default=1))
    values = np.where(rng.random(shape) < density, rng.integers(1, 3, shape), 0).astype(float)
    if shape:
        longest = np.moveaxis(values, int(np.argmax(shape)), 0)
        longest[:1], longest[-2:] = 1, 2
    return values


def _outliers(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    values = rng.standard_normal(shape)
    values.flat[rng.integers(values.size)] = min(3e4, form.largest / 2)
    return values


def _by_row(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    """Rows far apart from each other, so that a statistic shared between rows shows."""
    rows = (*shape[:-1], 1) if shape else ()
    return (rng.standard_normal(shape) + rng.integers(-3, 4, rows) * 8) * 4.0 ** rng.integers(
        -2, 3, rows
    )


def _ramp(low: float, high: float) -> Pattern:
    def pattern(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
        ramps = [np.linspace(low, high, length) for length in shape]
        return sum(np.ix_(*ramps), rng.uniform(0, 0.01, shape)) / max(len(shape), 1)

    return pattern


def _landmarks(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    marks = [0, 0, 0.5, 1, 1, 2, 3, 6, 20, 127, 127.5, 128, 255, 256, math.pi / 2, math.pi]
    return np.take(marks, rng.integers(len(marks), size=shape)) * _signs(rng, shape)


def _zero_rows(rng: Rng, shape: Shape, form: FloatFormat) -> np.ndarray:
    values = rng.standard_normal(shape)
    return values * (rng.random((*shape[:-1], 1) if shape else ()) < 0.5)


# These keep to about the size of ordinary data, so that a stated abs_error means the same on them.
MODERATE: dict[str, Pattern] = {
    "normal": _scaled(lambda form: 1),
    "positive": lambda rng, shape, form: rng.uniform(0.25, 1.25, shape),
    "negative": lambda rng, shape, form: rng.uniform(-1.25, -0.25, shape),
    "small integers": lambda rng, shape, form: rng.integers(-2, 3, shape).astype(float),
    "sparse integers": _sparse,
    "constant": lambda rng, shape, form: np.full(shape, rng.uniform(0.6, 1.9)),
    "zeros": lambda rng, shape, form: np.zeros(shape),
    "zero rows": _zero_rows,
    "halves": lambda rng, shape, form: rng.integers(-9, 10, shape) / 2,
    "halfway": _halfway,
    "binary fractions": _binary_fractions,
    "close together": _close_together,
    "small": _scaled(lambda form: 2e-3),
    "tiny": _scaled(lambda form: max(1e-6, form.smallest_subnormal * 64)),
}
EXTREME: dict[str, Pattern] = {
    "minute": _band(lambda form: form.smallest_normal ** (0.65 if form.largest > 1e9 else 1.2)),
    "wide": _scaled(lambda form: 6),
    "large": _scaled(lambda form: 70),
    "large positive": _band(lambda form: 700),
    "large negative": _band(lambda form: -700),
    "very negative": _band(lambda form: -4e4),  # past the usual stand-ins for -inf
    "very large": _scaled(lambda form: min(form.largest / 4, 1e10)),
    "huge positive": _band(_huge),
    "huge negative": _band(lambda form: -_huge(form)),
    "log-spread": _log_spread,
    "offset": lambda rng, shape, form: rng.standard_normal(shape) + 2 ** min(form.digits - 3, 10),
    "one outlier": _outliers,
    "uneven rows": _by_row,
    "rising": _ramp(-120, 120),
    "falling": _ramp(120, -120),
    "landmarks": _landmarks,
}
NON_FINITE: dict[str, Pattern] = {
    **{f"NaN {where}": _planted(np.nan, where) for where in ("first", "inside")},
    "NaN last": _planted(-np.nan, "last"),  # x86 makes NaN with this sign, and its bits sort lowest
    **{f"inf {where}": _planted(np.inf, where) for where in ("first", "inside", "last")},
    "-inf inside": _planted(-np.inf, "inside"),
    **{f"rows -inf {where}": _masked(where) for where in ("first", "scattered", "last")},
}
# For a stated range, the share of the way from its lower end to its upper one.
ENDS: dict[str, Callable[[Rng, Shape], np.ndarray]] = {
    "lowest": lambda rng, shape: rng.uniform(-0.005, 0.01, shape),
    "highest": lambda rng, shape: rng.uniform(0.99, 1.005, shape),
    "whole range": lambda rng, shape: rng.random(shape),
}
PROBED = MODERATE | EXTREME | NON_FINITE
PATTERNS = PROBED | {
    # Nearly every domain holds one of these two.
    "half to one": lambda rng, shape, form: rng.uniform(0.51, 0.99, shape),
    "one to two": lambda rng, shape, form: rng.uniform(1.01, 1.99, shape),
    "fixed ends": _fixed_ends,
    # Shrinking tries to reduce values to these.
    "ones": lambda rng, shape, form: np.ones(shape),
    "counting": lambda rng, shape, form: np.arange(math.prod(shape)).reshape(shape) % 61 + 1.0,
}
