"""Random programs: a step-by-step evaluation in the declared precision is always accepted."""

import numpy as np
import pytest
from budget_checks import KINDS, budgets_of, data, fails
from scipy import special

from arena.budget import blocks
from arena.dtypes import narrow, resolve, widen
from arena.tracing import Interpreter, trace


def assigns(x, y):
    out = x.copy()
    out[1:, ::2] += y[:-1, ::2]
    out[0] = y[1]
    return out


def scatters(x, y):
    out = x.copy()
    np.add.at(out, [0, 0, 2, 0], y)
    return out


def spread(reduce):
    return lambda x, y: np.broadcast_to(reduce(x), x.shape)


NAMES = "exp log tanh sin log1p abs negative floor rint sign square reciprocal transpose sort"
UNARY = [getattr(np, name) for name in NAMES.split()]
STEPS = [
    *(np.add, np.add, np.subtract, np.multiply, np.multiply, np.divide, np.maximum, np.fmin),
    *(np.hypot, np.logaddexp, np.copysign, np.matmul, assigns, scatters),
    *[
        lambda x, y, function=function: function(x)
        for function in (*UNARY, special.erf, special.expit)
    ],
    *map(spread, [lambda x: x.sum(0), lambda x: x.max(0), lambda x: x.var(0), lambda x: x.prod(0)]),
    lambda x, y: x * 0.1 + 3,
    lambda x, y: x**3,
    lambda x, y: np.sqrt(x - y),
    lambda x, y: np.arcsin(np.clip(x, -1, 1)),
    lambda x, y: abs(x) ** -0.3,
    lambda x, y: x % 3 + y // 2,
    lambda x, y: x.cumsum(1),
    lambda x, y: np.where(x > y, x, 2 * y),
    lambda x, y: np.where((x == y) | ~(y < 1), 1, x),
    lambda x, y: np.where(np.isfinite(x), x, y),
    lambda x, y: np.concatenate([x[:2], y[2:]]),
    lambda x, y: np.clip(x, -5, 5).astype(np.int32).astype(x.dtype),
    lambda x, y: (x > 0).sum(0).astype(x.dtype) * y,
    lambda x, y: np.take_along_axis(y, np.argsort(x, kind="stable"), 1),
    lambda x, y: y[x.argmin(0)],
]


def program(seed):
    rng = np.random.default_rng(seed)
    plan = [(rng.integers(len(STEPS)), rng.integers(n + 2)) for n in range(rng.integers(1, 7))]

    def run(*values):
        for step, other in plan:
            values = (*values, STEPS[step](values[-1], values[other]))
        return list(values[2:])

    return run


class Stepwise(Interpreter):
    """A kernel that rounds each step to a narrow dtype, but not its accumulators."""

    home = __name__

    def __init__(self, dtype):
        self.dtype = resolve(dtype)

    def rounded(self, term):
        value = np.asarray(term[0])
        return (widen(narrow(value, self.dtype)), None) if value.dtype.kind == "f" else term

    def constant(self, value):
        return self.rounded((value, None))

    def elementwise(self, *args):
        return self.rounded(super().elementwise(*args))

    def reduce(self, *args):
        return self.rounded(super().reduce(*args))

    def contract(self, *args):
        return self.rounded(super().contract(*args))


def operands(seed, dtype="float32"):
    kinds = np.random.default_rng(seed).choice(KINDS, 2)
    return [data(4, 4, kind=kind, dtype=dtype, seed=seed + i) for i, kind in enumerate(kinds)]


def rejected(seed, dtype, compute=None):
    run, inputs = program(seed), operands(seed, dtype)
    budgets = budgets_of(run, *inputs, compute=compute)
    assert budgets[0].method == "traced", budgets[0].reason
    with np.errstate(all="ignore"):
        if compute:
            terms = trace(Stepwise(compute), run, [(widen(x), None) for x in inputs])
            results = [term[0] for term in terms]
        else:
            results = run(*[x.astype(np.float32) for x in inputs])
    results = [narrow(result.astype(np.float64), resolve(dtype)) for result in results]
    return [i for i, pair in enumerate(zip(budgets, results, strict=True)) if fails(*pair)]


@pytest.mark.parametrize(
    ("dtype", "compute", "programs"),
    [
        ("float32", None, 1000),
        ("float16", None, 300),
        *[(d, d, 200) for d in ("float16", "bfloat16")],
    ],
)
def test_a_stepwise_kernel_passes(dtype, compute, programs):
    assert [seed for seed in range(programs) if rejected(seed, dtype, compute)] == []


def test_a_kernel_with_undeclared_narrow_steps_fails():
    caught = 0
    for seed in range(100):
        run, inputs = program(seed), [data(4, 4, seed=seed + i) for i in range(2)]
        terms = trace(Stepwise("float16"), run, [(widen(x), None) for x in inputs])
        results = [term[0].astype(np.float32) for term in terms]
        caught += any(map(fails, budgets_of(run, *inputs), results))
    assert caught >= 90  # the others only move or round their inputs


def test_blocks_change_no_budget(monkeypatch):
    for seed in range(200):
        whole = budgets_of(program(seed), *operands(seed))
        with monkeypatch.context() as patched:
            patched.setattr(blocks, "BLOCK", 3 + seed % 5)
            in_blocks = budgets_of(program(seed), *operands(seed))
        for actual, expected in zip(in_blocks, whole, strict=True):
            assert actual.method == "traced", actual.reason
            np.testing.assert_allclose(actual.radius, expected.radius, rtol=1e-12)
            np.testing.assert_allclose(actual.ends or 0, expected.ends or 0, rtol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_large_arrays_get_the_budgets_of_their_rows(kind):
    def baseline(x, y):
        centred = x - y[:, :1]
        pointwise = [x + y, x * y, x + y + x, centred * centred / 3, np.maximum(centred, 0) * 3]
        quantised = [
            np.clip(np.rint(x / 3 + 0.5) + 1, -1, 2),
            np.floor(x / 0.1) * y,
            np.ceil(x / 3) - 2**24,
        ]
        return [*pointwise, *quantised, (x * y).sum(1), y.reshape(-1, 4, 10).sum(1)]

    x, y = data(1000, 40, kind=kind), data(1000, 40, kind=kind, seed=1)
    x[::100, 7] = 3  # at a threshold
    parts = [budgets_of(baseline, x[i : i + 100], y[i : i + 100]) for i in range(0, 1000, 100)]
    for whole, *rows in zip(budgets_of(baseline, x, y), *parts, strict=True):
        assert whole.method == "traced", whole.reason
        np.testing.assert_allclose(whole.radius, np.concatenate([b.radius for b in rows]), 1e-12)
