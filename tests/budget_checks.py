"""Judging one result against its derived budget, with no engine in between."""

import numpy as np

from arena.budget import derive
from arena.dtypes import format_of, is_float, narrow, resolve, widen
from arena.precision import Precision

KINDS = ["normal", "tiny", "subnormal", "huge", "large", "constant", "offset", "integers", "spread"]
KINDS += ["nan", "inf", "-inf"]


def data(*shape, kind="normal", dtype="float32", seed=0):
    rng, limits = np.random.default_rng([seed, *shape]), format_of(resolve(dtype))
    x = rng.standard_normal(shape)
    if kind in ("nan", "inf", "-inf"):
        x.flat[rng.integers(x.size)] = float(kind)
        return narrow(x, resolve(dtype))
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
    return narrow(make[kind](), resolve(dtype))


def budgets_of(baseline, *inputs, dtype=None, library="numpy", **declared):
    def outputs(*arrays):
        result = baseline(*arrays)
        return list(result) if isinstance(result, tuple | list) else [result]

    with np.errstate(all="ignore"):
        references = [np.array(output) for output in outputs(*map(widen, inputs))]
    dtype = dtype or next((x.dtype.name for x in inputs if is_float(x.dtype)), "float32")
    precision = Precision(**declared)
    return derive(outputs, inputs, references, dtype=dtype, precision=precision, library=library)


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


def cut(x, low_bits):
    """As float32, truncated."""
    return (x.astype(np.float32).view(np.uint32) >> low_bits << low_bits).view(np.float32)


def in_order(x):
    return np.cumsum(x, -1, dtype=x.dtype)[..., -1]


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
