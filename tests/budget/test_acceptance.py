"""Special values, the count of unjudged elements, and the figures that reports quote."""

import numpy as np
import pytest
from budget_checks import budget_of, data, fails, passes
from ml_dtypes import float8_e4m3fn, float8_e5m2

NAN, INF = np.nan, np.inf


def judged(budget, *values, dtype=np.float32):
    assessment = budget.assess(np.array(values, dtype), np.dtype(dtype))
    return np.flatnonzero(assessment.wrong).tolist(), assessment.unjudged


@pytest.mark.parametrize(
    "baseline",
    [np.tanh, np.sum, np.max, np.cumsum, np.prod, lambda x: x @ x, lambda x: np.maximum(x / 3, 0)],
)
def test_a_nan_from_the_input_must_arrive(baseline):
    x = np.float32([1.5, NAN, 2.5])
    budget, actual = budget_of(baseline, x), np.asarray(baseline(x))
    assert passes(budget, actual)
    assert fails(budget, np.nan_to_num(actual))


def test_a_nan_that_the_baseline_makes_is_unjudged():
    x, y = np.float32([INF, 0, INF, 2]), np.float32([INF, NAN, 1, 1])
    assert judged(budget_of(np.subtract, x, y), 7, NAN, INF, 1) == ([], 1)
    assert judged(budget_of(np.multiply, x, y), INF, 0, INF, 2) == ([], 1)
    assert judged(budget_of(np.multiply, x, y), -INF, 0, 3e38, NAN) == ([0, 2, 3], 1)


def test_overflow_on_the_way_is_unjudged():
    budget = budget_of(lambda x: np.sqrt(x * x), np.float32([1e30, 3]))
    assert judged(budget, INF, 3) == ([], 1)
    assert judged(budget, INF, INF) == ([1], 1)


def test_infinity_times_nearly_zero_is_unjudged():
    budget = budget_of(lambda x, y: np.exp(x) * y, np.float32([-200, 0]), np.float32([INF, INF]))
    assert judged(budget, NAN, INF) == ([], 1)
    assert judged(budget, NAN, NAN) == ([1], 1)


def test_masks_and_poles_are_judged():
    budget = budget_of(lambda x: np.exp(x) / np.exp(x).sum(), np.float32([-INF, 0, 0]))
    assert judged(budget, 0, 0.5, 0.5) == ([], 0)
    assert judged(budget, NAN, 0.5, 0.5) == ([0], 0)
    assert judged(budget_of(np.log, np.float32([0, INF])), -INF, INF) == ([], 0)
    assert judged(budget_of(np.log, np.float32([0, INF])), -88, NAN) == ([0, 1], 0)


def test_subnormal_operands_may_be_flushed():
    budget = budget_of(np.multiply, np.float32([1e-40, 1e-30]), np.float32([1e30, 1e30]))
    assert judged(budget, 0, 1)[0] == []
    assert judged(budget, 1e-10, 0)[0] == [1]


def test_float8_overflow_may_saturate():
    budget = budget_of(lambda x: x * 3, np.float32([1e5, -1e5, 100]))
    for top in (448, NAN):
        assert judged(budget, top, -top, 288, dtype=float8_e4m3fn) == ([], 0)
    assert judged(budget, 416, 448, NAN, dtype=float8_e4m3fn) == ([0, 1, 2], 0)
    for top in (57344, INF):
        assert judged(budget, top, -top, 320, dtype=float8_e5m2) == ([], 0)
    assert judged(budget, 65504, -INF, 300, dtype=np.float16) == ([0], 0)


def test_a_budget_beyond_the_output_s_scale_proves_nothing():
    x = data(10)
    budget = budget_of(lambda x: (x / 3 + 1e8) - 1e8, x)
    assert judged(budget, *np.zeros(10)) == ([], 10)
    assert judged(budget, 1e3, *np.zeros(9)) == ([0], 9)


@pytest.mark.parametrize("value", [0.7, 1000.1, 0])
def test_the_variance_of_constant_data_is_judged(value):
    x = np.full((3, 77), value, np.float32)
    budget = budget_of(lambda x: x.var(-1), x)
    assert passes(budget, x.var(-1))
    assert fails(budget, x.var(-1) + np.float32(0.01))


def test_large_integers_are_compared_by_value():
    budget = budget_of(lambda x: x + 1, np.int64([2**60, 5]), dtype="int64")
    assert not budget.assess(np.uint64([2**60 + 1, 6]), np.dtype("int64")).wrong.any()
    assert judged(budget, 2**60, 6, dtype=np.int64) == ([0], 0)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_used_and_allowed_describe_the_limit(dtype):
    x, dtype = data(200, dtype=dtype), np.dtype(dtype)
    budget, actual = budget_of(np.exp, x), np.exp(x.astype(np.float64)).astype(dtype)
    assert 0 <= budget.assess(actual, dtype).used <= 1
    errors = abs(actual - budget.reference)
    assert all(error <= budget.allowed((i,), dtype) for i, error in enumerate(errors))
    actual[7] += 3 * budget.allowed((7,), dtype) + np.spacing(actual[7])
    assessment = budget.assess(actual, dtype)
    assert np.flatnonzero(assessment.wrong).tolist() == [7]
    assert assessment.used > 1


def test_empty_and_scalar_outputs():
    assert passes(budget_of(lambda x: np.exp(x) @ x.T, data(0, 3)), np.zeros((0, 0), np.float32))
    assert passes(budget_of(lambda x: np.exp(x) @ x.T, data(3, 0)), np.zeros((3, 3), np.float32))
    assert passes(budget_of(np.exp, data()), np.asarray(np.exp(data())))
    assert fails(budget_of(np.exp, data()), data())


def test_only_a_difference_may_make_a_root_nan():
    x = np.full((1, 7), 0.7, np.float32)
    assert judged(budget_of(lambda x: x.std(-1), x), NAN) == ([0], 0)
    one_pass = budget_of(lambda x: np.sqrt(1e-12 + (x * x).mean(-1) - x.mean(-1) ** 2), x)
    assert judged(one_pass, NAN) == ([], 1)


def test_a_masked_nan_may_be_skipped():
    budget = budget_of(np.add, np.float32([NAN, NAN]), np.float32([-INF, 0]))
    assert judged(budget, -INF, NAN) == ([], 1)
    assert judged(budget, -INF, 0) == ([1], 1)


def test_an_overflow_in_the_last_step_is_judged():
    budget = budget_of(np.exp, np.float32([100, 1000, 0]))
    assert judged(budget, INF, INF, 1) == ([], 0)
    assert judged(budget, 3e38, NAN, 1) == ([0, 1], 0)
    assert judged(budget, INF, INF, 1, dtype=np.float64) == ([], 0)
    assert judged(budget, np.exp(100), INF, 1, dtype=np.float64) == ([], 0)


def test_a_bounded_function_of_an_overflow_stays_unjudged():
    budget = budget_of(lambda x: np.sin(x * x), np.float32([1e30, 0]))
    assert judged(budget, NAN, 0) == ([], 1)


def test_a_result_that_underflows_is_judged():
    budget = budget_of(np.square, np.float32([1e-30, 2e-30]))
    assert judged(budget, 0, 1e-30) == ([1], 0)


def test_large_outputs_are_assessed_in_blocks():
    x = data(3, 30_000)
    budget, actual = budget_of(lambda x: x / abs(x).sum(0), x), x / abs(x).sum(0)
    assert passes(budget, actual)
    actual[2, -1] *= 1.0001
    assert np.argwhere(budget.assess(actual, actual.dtype).wrong).tolist() == [[2, 29_999]]
