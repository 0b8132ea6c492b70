"""No bound is dropped in silence, and a trace leaves NumPy as it found it."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from budget_checks import budget_of, budgets_of, data, fails, passes
from scipy import signal

import arena
from arena.tracing import Interpreter, Untraceable, trace


def into(buffer, store):
    def baseline(x):
        store(buffer, x * 0.1)
        return buffer * 3

    return baseline


def swallowing(x):
    try:
        return float(x.sum()) * x
    except BaseException:
        return x * x.sum()


ESCAPES = {
    "float": lambda x: float(x.sum()) * x,
    "float of an input": lambda x: np.array([float(v) * 0.1 for v in x]),
    "scalar type": lambda x: np.float32(x) * 0.1,
    "buffer": lambda x: np.frombuffer(memoryview(x * 0.1)),
    "bytes": lambda x: np.frombuffer((x * 0.1).tobytes()),
    "fromiter": lambda x: np.fromiter(x * 0.1, float),
    "assignment": into(np.zeros(8), lambda buffer, x: buffer.__setitem__(..., x)),
    "element": into(np.zeros(8), lambda buffer, x: buffer.__setitem__(0, x[0])),
    "out": into(np.zeros(8), lambda buffer, x: np.exp(x, out=buffer)),
    "list": lambda x: np.maximum.reduce([x / 3, x]),
    "branch": lambda x: x * 0.1 if x[0] / 3 * 3 >= x[0] else x / 10,
    "unknown function": lambda x: np.fft.irfft(np.fft.rfft(x)),
    "scipy": lambda x: signal.lfilter([0.3, 0.7], [1, 0.5], x),
    "torch": lambda x: torch.from_numpy(x).exp().numpy(),
    "swallowed": swallowing,
}


@pytest.mark.parametrize("name", ESCAPES)
def test_an_escape_falls_back_with_a_reason(name):
    [budget] = budgets_of(ESCAPES[name], data(8))
    assert budget.method == "sampled"
    assert budget.reason
    assert not fails(budget, budget.reference.astype(np.float32))
    assert fails(budget, (budget.reference * 1.01).astype(np.float32))


def test_integers_cannot_take_float_arithmetic_out_of_the_trace():
    q = np.arange(8)
    assert budget_of(lambda q: (q * 0.1).sum(), q).bound > 0
    assert budget_of(lambda q: sum(n * 0.1 for n in q.tolist()), q).bound > 0
    table = np.linspace(0, 1, 8)
    for baseline in (
        lambda q: signal.lfilter([0.3, 0.7], [1, 0.5], q),
        lambda q: table[q].sum(),
        lambda q: np.array([sum(int(n) * 0.1 for n in q)]),
    ):
        assert budgets_of(baseline, q)[0].method == "sampled"


def test_a_decided_branch_is_followed():
    x = data(8)
    budget = budget_of(lambda x: np.array([v / 3 if v / 3 > 0 else max(v, -1) for v in x]), x)
    assert passes(budget, np.where(x > 0, x / 3, np.maximum(x, -1)))


def test_a_baseline_that_changes_under_tracing_is_not_trusted():
    [budget] = budgets_of(lambda x: x / 3 if type(x) is np.ndarray else x / 4, data(8))
    assert "other values" in budget.reason


def test_another_library_is_not_traced():
    seen = set()

    def baseline(x):
        seen.add(type(x))
        return [x / 3]

    [budget] = budgets_of(baseline, data(8), library="torch")
    assert (budget.method, seen) == ("sampled", {np.ndarray})


def test_assume_works_even_at_its_threshold():
    def baseline(x):
        arena.assume(abs(x) > 0)
        arena.assume(x / 3 * 3 >= x - 1e-12)
        return x / 3

    x = data(8)
    assert passes(budget_of(baseline, x), x / 3)


def test_other_threads_and_later_code_get_plain_numpy():
    originals = np.zeros, np.asarray, math.exp, np.vectorize.__call__
    kinds = []

    def baseline(x):
        with ThreadPoolExecutor(1) as pool:
            kinds.extend([type(np.zeros(3)), pool.submit(lambda: type(np.zeros(3))).result()])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trace(Interpreter(), baseline, [(np.ones(3), None)])
    assert [kind is np.ndarray for kind in kinds] == [False, True]
    assert (np.zeros, np.asarray, math.exp, np.vectorize.__call__) == originals


def test_an_error_under_tracing_is_a_reason():
    with pytest.raises(Untraceable, match="ZeroDivisionError"):
        trace(Interpreter(), lambda: [1 / 0], [])


def test_traces_nest():
    def inner(x):
        out = np.zeros(x.shape)
        out[1:] += np.exp(x[1:]) * x.sum()
        return [out]

    def nested(x):
        return trace(Interpreter(), inner, [(x, None)])[0][0]

    x = data(8)
    np.testing.assert_array_equal(budget_of(nested, x).bound, budget_of(inner, x).bound)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elementwise_keeps_the_dtype(dtype):
    result = arena.elementwise(math.log)(np.array([[1, math.e, -1]], dtype))
    assert result.dtype == dtype
    np.testing.assert_allclose(result, [[0, 1, np.nan]], rtol=1e-6)
