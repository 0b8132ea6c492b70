"""Pairs of a right kernel and a slightly wrong one, which a derived budget must tell apart."""

import numpy as np
import pytest
import torch
from budget_checks import budget_of, data, fails, passes
from ml_dtypes import bfloat16


def cut(x, low_bits):
    return (x.astype(np.float32).view(np.uint32) >> low_bits << low_bits).view(np.float32)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)


def in_order(x):
    return np.cumsum(x, -1, dtype=x.dtype)[..., -1]


def test_long_matmul():
    a, b = data(32, 4096), data(4096, 32)
    budget = budget_of(np.matmul, a, b)
    assert passes(budget, a @ b)
    assert passes(budget, (torch.from_numpy(a) @ torch.from_numpy(b)).numpy())
    assert passes(budget, sum(a[:, k::8] @ b[k::8] for k in range(8)))
    assert fails(budget, cut(a, 13) @ cut(b, 13))


def test_declared_tf32_may_truncate_but_not_drop_a_term():
    for kind in ("normal", "constant", "offset"):
        a, b = data(16, 65, kind=kind), data(65, 16, kind=kind)
        budget = budget_of(np.matmul, a, b, compute="tf32")
        assert passes(budget, cut(a, 13) @ cut(b, 13))
        assert fails(budget, cut(a[:, 1:], 13) @ cut(b[1:], 13))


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


def test_bfloat16_add_rounds_to_nearest():
    x, y = data(1000, dtype="bfloat16"), data(1000, dtype="bfloat16", seed=1)
    budget, total = budget_of(np.add, x, y), x.astype(np.float32) + y.astype(np.float32)
    assert passes(budget, total.astype(bfloat16))
    assert fails(budget, cut(total, 16).astype(bfloat16))


def test_long_softmax():
    x = data(100_000)
    budget = budget_of(softmax, x)
    e = np.exp2((x - x.max()) * np.float32(np.log2(np.e)))
    right = e * (1 / e.sum())
    assert passes(budget, right)
    assert passes(budget, torch.from_numpy(x).softmax(0).numpy())
    assert fails(budget, np.where(right < 1e-6, 0, right))


@pytest.mark.parametrize("width", [16, 256, 1024, 4096])
def test_layer_norm_far_from_zero(width):
    x = data(8, width, kind="offset")
    budget = budget_of(layer_norm, x)
    mean = x.mean(-1, keepdims=True)
    assert passes(budget, layer_norm(x))
    assert fails(budget, (x - mean) / np.sqrt((x * x).mean(-1, keepdims=True) - mean**2 + 1e-5))


@pytest.mark.parametrize("kind", ["normal", "subnormal", "huge"])
@pytest.mark.parametrize("baseline", [np.copy, np.transpose])
def test_moving_is_exact(baseline, kind):
    x = data(5, 7, kind=kind)
    budget, actual = budget_of(baseline, x), baseline(x).copy()
    assert passes(budget, actual)
    actual[2, 3] = np.nextafter(actual[2, 3], np.float32(np.inf))
    assert fails(budget, actual)


def test_attention_with_narrow_probabilities():
    q, k, v = (data(n, 64, dtype="bfloat16", seed=i) for i, n in enumerate((32, 2048, 2048)))

    def kernel(q, k, v):
        q, k, v = (x.astype(np.float32) for x in (q, k, v))
        return (softmax(q @ k.T / 8).astype(bfloat16).astype(np.float32) @ v).astype(bfloat16)

    budget = budget_of(lambda q, k, v: softmax(q @ k.T / 8) @ v, q, k, v, compute="bfloat16")
    assert passes(budget, kernel(q, k, v))
    assert fails(budget, np.zeros_like(q))
    assert fails(budget, kernel(q, k[:-64], v[:-64]))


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


def test_constants_may_be_rounded_but_not_shortened():
    x = data(1000)
    budget = budget_of(lambda x: np.tanh(x * np.sqrt(2 / np.pi)), x)
    assert passes(budget, np.tanh(x * np.sqrt(np.float32(2) / np.float32(np.pi))))
    assert fails(budget, np.tanh(x * np.float32(0.7979)))


def test_fast_math_allows_absolute_error_in_a_logarithm():
    x = 1 + data(1000) / 1000
    approximate = np.log(x) + np.float32(2**-22)
    assert fails(budget_of(np.log, x), approximate)
    assert passes(budget_of(np.log, x, fast_math=True), approximate)
    assert fails(budget_of(np.log, x, fast_math=True), approximate + np.float32(1e-5))


def test_normwise_allows_a_convolution_by_fft():
    x, w = data(512, kind="spread"), data(5)
    by_fft = np.fft.irfft(np.fft.rfft(x, 516) * np.fft.rfft(w, 516))
    assert fails(budget_of(np.convolve, x, w), by_fft)
    budget = budget_of(np.convolve, x, w, normwise=True)
    assert passes(budget, by_fft)
    assert fails(budget, by_fft * np.float32(1.001))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["normal", "tiny", "subnormal", "huge", "constant", "spread"])
def test_float64_kernels(kind):
    x = data(8, 1000, kind=kind, dtype="float64")
    assert not fails(budget_of(lambda x: x.sum(-1), x), in_order(x))
    assert not fails(budget_of(softmax, x), torch.from_numpy(x).softmax(-1).numpy())
    assert fails(budget_of(softmax, x), softmax(x) * (1 + 1e-11))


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


@pytest.mark.parametrize("length", [1, 2, 1000])
def test_steps_that_happen_to_be_exact_allow_another_order(length):
    for seed in range(20):
        x, y = data(length, seed=seed), data(length, seed=seed + 50)
        budget = budget_of(lambda x, y: np.maximum(0.5 * x + 0.5 * y, -9), x, y)
        assert not fails(budget, x + (y - x) / 2)
        assert fails(budget, x + (y - x) / np.float32(2.001))


def test_one_exact_step_rounds_its_ties_to_even():
    x, y = np.array([256, 258], bfloat16), np.ones(2, bfloat16)
    assert passes(budget_of(np.add, x, y), np.array([256, 260], bfloat16))
    assert fails(budget_of(np.add, x, y), np.array([258, 260], bfloat16))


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


def by_a_loop(x):
    total = 0
    for column in x.T:
        total = total + column
    return total


@pytest.mark.parametrize(
    "baseline",
    [
        lambda x: x.sum(-1),
        lambda x: x.cumsum(-1)[:, -1],
        lambda x: x @ np.full(x.shape[1], 1.0),
        by_a_loop,
    ],
)
def test_sorted_terms_may_be_added_left_to_right(baseline):
    x = np.sort(np.random.default_rng(0).uniform(-120, 120, (64, 12000))).astype(np.float32)
    budget = budget_of(baseline, x)
    assert passes(budget, in_order(x))
    assert fails(budget, in_order(x[:, 1:]))
