"""Pairs of a right kernel and a slightly wrong one, which a derived budget must tell apart."""

import numpy as np
import pytest
import torch
from budget_checks import budget_of, cut, data, fails, in_order, layer_norm, passes, softmax
from ml_dtypes import bfloat16


def test_declared_tf32_may_truncate_but_not_drop_a_term():
    for kind in ("normal", "constant", "offset"):
        a, b = data(16, 65, kind=kind), data(65, 16, kind=kind)
        budget = budget_of(np.matmul, a, b, compute="tf32")
        assert passes(budget, cut(a, 13) @ cut(b, 13))
        assert fails(budget, cut(a[:, 1:], 13) @ cut(b[1:], 13))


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
