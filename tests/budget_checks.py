"""Judging one result against its derived budget, with no engine in between."""

import numpy as np

from arena.budget import derive
from arena.dtypes import format_of, is_float, narrow, widen
from arena.precision import Precision

KINDS = ["normal", "tiny", "subnormal", "huge", "large", "constant", "offset", "integers", "spread"]
KINDS += ["nan", "inf", "-inf"]


def data(*shape, kind="normal", dtype="float32", seed=0):
    rng, limits = np.random.default_rng([seed, *shape]), format_of(np.dtype(dtype))
    x = rng.standard_normal(shape)
    if kind in ("nan", "inf", "-inf"):
        x.flat[rng.integers(x.size)] = float(kind)
        return narrow(x, np.dtype(dtype))
    make = {
        "normal": lambda: x,
        "tiny": lambda: x * limits.smallest_normal * 100,
        "subnormal": lambda: x * limits.smallest_normal / 4,
        "huge": lambda: x * (limits.largest / 8),
        "large": lambda: x * 100,
        "constant": lambda: np.full(shape, 0.7),
        "offset": lambda: x + 1000,
        "integers": lambda: np.rint(2 * x),
        "spread": lambda: x * np.exp(rng.uniform(-9, 9, shape)),
    }
    return narrow(make[kind](), np.dtype(dtype))


def budgets_of(baseline, *inputs, dtype=None, **declared):
    def outputs(*arrays):
        result = baseline(*arrays)
        return list(result) if isinstance(result, tuple | list) else [result]

    with np.errstate(all="ignore"):
        references = [np.array(output) for output in outputs(*map(widen, inputs))]
    dtype = dtype or next((x.dtype.name for x in inputs if is_float(x.dtype)), "float32")
    return derive(outputs, inputs, references, dtype=dtype, precision=Precision(**declared))


def budget_of(baseline, *inputs, **options):
    [budget] = budgets_of(baseline, *inputs, **options)
    assert budget.method == "traced", budget.reason
    return budget


def passes(budget, actual):
    """Whether `actual` is right, with nearly all of it judged."""
    assessment = budget.assess(actual, actual.dtype)
    return not assessment.wrong.any() and assessment.unjudged <= actual.size // 100


def fails(budget, actual):
    return bool(budget.assess(actual, actual.dtype).wrong.any())
