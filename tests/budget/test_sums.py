"""A sum may be added up in any order, but may not lose a term or its precision."""

import numpy as np
import pytest
import torch
from budget_checks import budget_of, cut, data, fails, in_order, passes


def test_long_matmul():
    a, b = data(32, 4096), data(4096, 32)
    budget = budget_of(np.matmul, a, b)
    assert passes(budget, a @ b)
    assert passes(budget, (torch.from_numpy(a) @ torch.from_numpy(b)).numpy())
    assert passes(budget, sum(a[:, k::8] @ b[k::8] for k in range(8)))
    assert fails(budget, cut(a, 13) @ cut(b, 13))


@pytest.mark.parametrize("kind", ["normal", "offset", "constant", "spread"])
def test_long_sum_in_any_order(kind):
    x = data(2**20, kind=kind)
    budget = budget_of(np.sum, x)
    for total in (in_order(x), x.sum(), in_order(np.random.default_rng(0).permutation(x))):
        assert passes(budget, np.asarray(total))
    assert fails(budget, np.asarray(x[: 2**19].sum()))


def test_terms_that_vanish_beside_an_outlier():
    x = np.full(2**16, 5e-8, np.float32)
    x[0] = 1
    assert passes(budget_of(np.sum, x), in_order(x))


def test_half_accumulator_fails_unless_declared():
    x = abs(data(8, 4096, dtype="float16"))
    budget = budget_of(lambda x: x.sum(-1), x)
    assert passes(budget, in_order(x.astype(np.float32)).astype(np.float16))
    assert fails(budget, in_order(x))
    x = x[:, :256]
    assert fails(budget_of(lambda x: x.sum(-1), x), in_order(x))
    declared = budget_of(lambda x: x.sum(-1), x, accumulate="float16")
    assert passes(declared, in_order(x))
    assert fails(declared, in_order(x[:, :200]))


def by_loop(x, y):
    total = 0
    for i in range(x.shape[-1]):
        total += x[..., i] * y[..., i]
    return total


@pytest.mark.parametrize(
    ("baseline", "length"),
    [(np.vecdot, 2**21), (lambda x, y: (x * y).sum(), 2**21), (by_loop, 2000)],
)
def test_sums_of_small_integers_are_exact(baseline, length):
    x, y = abs(data(length, kind="integers")), abs(data(length, kind="integers", seed=1))
    budget = budget_of(baseline, x, y)
    assert budget.bound == 0
    assert passes(budget, np.asarray(x @ y))
    assert fails(budget, np.asarray(x @ y + 1))


def test_a_mean_of_integers_may_scale_each_term():
    x = np.float32([[1, 1, 1, 2, -5, 0, 0]])
    assert not fails(budget_of(lambda x: x.mean(-1), x), in_order(x / np.float32(7)))


def test_a_loop_gets_the_rule_for_sums():
    x, y = data(64, 4096), data(64, 4096, seed=1)
    budget = budget_of(by_loop, x, y)
    for order in (slice(None), slice(None, None, -1)):
        assert passes(budget, in_order((x * y)[:, order]))
    assert fails(budget, np.vecdot(cut(x, 13), cut(y, 13)))


def test_a_loop_that_is_exact_in_its_own_order_allows_others():
    x, y = np.float32([2**30, -(2**30), 1]), np.ones(3, np.float32)
    assert not fails(budget_of(by_loop, x, y), in_order(x[::-1]))


def test_a_bias_may_start_the_accumulator():
    a, b, bias = data(16, 512), data(512), data(16, kind="offset") * 1000
    budget = budget_of(lambda a, b, bias: a @ b + bias, a, b, bias)
    assert passes(budget, in_order(np.column_stack([bias, a * b])))
    assert fails(budget, a[:, 64:] @ b[64:] + bias + 100)


def test_subtractions_keep_their_order():
    def log_sum(x):
        return np.log(np.exp(x - x.max()).sum())

    x = data(50, kind="offset")
    budget = budget_of(lambda x: x - x.max() - log_sum(x), x)
    assert passes(budget, x - x.max() - log_sum(x))
    assert fails(budget, x - (x.max() + log_sum(x)))


def test_int8_products_are_exact():
    a = np.random.default_rng(0).integers(-128, 128, (8, 5000), np.int8)
    budget = budget_of(lambda a: a.astype(np.int32) @ a.T.astype(np.int32), a, dtype="int8")
    right = a.astype(np.int32) @ a.T.astype(np.int32)
    assert passes(budget, right)
    assert fails(budget, right.astype(np.float32).astype(np.int32))
    in_floats = budget_of(lambda a: a.astype(float) @ a.T, a, dtype="int8")
    assert passes(in_floats, right)
    assert fails(in_floats, right.astype(np.float32).astype(np.int32))
    assert passes(in_floats, a.astype(np.float32) @ a.T)


@pytest.mark.parametrize("length", [600, 4096, 30000])
@pytest.mark.parametrize("distinct", [1, 2, 5, 40, None])
@pytest.mark.parametrize("spread", [1e-3, 1, 30])
def test_means_near_an_offset_pass_in_any_order(length, distinct, spread):
    rng = np.random.default_rng(length)
    x = 1000 + spread * rng.standard_normal((12, distinct or length))
    x = np.tile(x, -(-length // x.shape[1]))[:, :length].astype(np.float32)
    budget = budget_of(lambda x: x.mean(-1), x)
    for terms in (x, np.sort(x), np.sort(x)[:, ::-1]):
        assert passes(budget, terms.cumsum(-1)[:, -1] / np.float32(length))
        assert passes(budget, (terms * np.float32(1 / length)).cumsum(-1)[:, -1])


@pytest.mark.parametrize(
    "baseline",
    [
        lambda x: x.sum(-1),
        lambda x: x.cumsum(-1)[:, -1],
        lambda x: x @ np.full(x.shape[1], 1.0),
        lambda x: sum(x.T),
    ],
)
def test_sorted_terms_may_be_added_left_to_right(baseline):
    x = np.sort(np.random.default_rng(0).uniform(-120, 120, (64, 12000))).astype(np.float32)
    budget = budget_of(baseline, x)
    assert passes(budget, in_order(x))
    assert fails(budget, in_order(x[:, 1:]))
