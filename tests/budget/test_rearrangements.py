"""How torch, JAX and ONNX Runtime rightly differ from a plain baseline, and near misses."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from budget_checks import budget_of, cut, data, fails, passes
from scipy import special

import arena

INF, NAN = np.inf, np.nan


def single(*values):
    return np.array(values, np.float32)


def batch_norm(x, mean, scale, bias):
    return (x - mean) * scale + bias


def folded(x, mean, scale, bias):
    return x * scale + (bias - mean * scale)


def test_a_shift_and_a_scale_may_be_folded():
    x, mean = data(64, 8, kind="offset"), data(8, kind="offset")
    inputs = x, mean, data(8), data(8, seed=1)
    budget = budget_of(batch_norm, *inputs)
    assert passes(budget, folded(*inputs))
    assert fails(budget, folded(x, mean * np.float32(1 + 2e-6), *inputs[2:]))


def test_a_difference_of_whole_tensors_may_not_be_multiplied_out():
    x, y, scale = data(64, kind="offset"), data(64, kind="offset", seed=1), data(64)
    budget = budget_of(lambda x, y, scale: (x - y) * scale, x, y, scale)
    assert fails(budget, x * scale - y * scale)


def test_a_shift_may_be_folded_through_a_clip():
    x = np.linspace(-4, 4, 4001, dtype=np.float32)
    budget = budget_of(lambda x: x * np.clip(x + 3, 0, 6) / 6, x)
    gate = np.clip(x * np.float32(1 / 6) + 0.5, 0, 1)
    assert passes(budget, x * gate)
    assert fails(budget, x * np.maximum(gate, 1e-9))
    assert fails(budget, x * np.clip(x * np.float32(0.16667) + 0.5, 0, 1))


def test_an_infinite_product_in_a_sum_may_become_nan():
    inputs = single(1, 1, 1), single(-INF, 2, NAN), single(0.75, 0.75, 0.75)
    budget = budget_of(lambda x, y, w: x + w * (y - x), *inputs)
    assert not fails(budget, single(NAN, 1.75, NAN))
    assert fails(budget, single(-INF, NAN, NAN))
    assert fails(budget, single(-INF, 1.75, 0))


@pytest.mark.parametrize("baseline", [np.multiply, lambda x, y: 2.5 * x + y])
def test_a_plain_infinity_stays_one(baseline):
    assert fails(budget_of(baseline, single(INF, 1), single(2, 2)), single(NAN, baseline(1, 2)))


def by_where(scores):
    return np.where([True, False], scores, -INF)


def by_assignment(scores):
    scores = scores.copy()
    scores[np.array([False, True])] = -1e9
    return scores


@pytest.mark.parametrize("mask", [by_where, by_assignment])
@pytest.mark.parametrize("hidden", [NAN, INF])
def test_a_mask_may_be_added_to_computed_scores(mask, hidden):
    q, spoilt = single(1, 1), single(NAN, NAN)

    def weights(q, k):
        return special.softmax(mask(q * k))

    assert not fails(budget_of(weights, q, single(1, hidden)), spoilt)
    assert fails(budget_of(weights, q, single(1, 2)), spoilt)
    # What an input holds under its mask is padding, which must not be read.
    assert fails(budget_of(lambda x: special.softmax(mask(x)), single(1, hidden)), spoilt)


def test_a_function_of_scipy_is_traced_through_a_reference_to_it():
    x = single(-8, 0)[None]
    budget = budget_of(partial(special.logsumexp, axis=1), x)
    assert passes(budget, np.log(np.exp(x).sum(1)))
    assert fails(budget, np.log(np.exp(x).sum(1)) + np.float32(1e-5))
    assert special.logsumexp([0.0, 0.0], b=[1, 2]) == pytest.approx(np.log(3))


@pytest.mark.parametrize(("function", "x"), [(special.erfinv, -0.99949), (special.gammaln, -2.55)])
def test_special_functions_may_round_as_their_usual_formulas_do(function, x):
    budget = budget_of(function, single(x))
    assert passes(budget, single(budget.reference[0] + 4e-6))
    assert fails(budget, single(budget.reference[0] + 3e-4))


@pytest.mark.parametrize(
    ("function", "open_at", "result", "fixed_at"),
    [
        (special.gammaln, -INF, INF, 0),
        (special.digamma, -0.0, NAN, INF),
        (special.i0, 90, INF, 80),
        (special.gammaln, 4.05e36, INF, 3e36),
    ],
)
def test_libraries_disagree_at_the_ends(function, open_at, result, fixed_at):
    assert not fails(budget_of(function, single(open_at)), single(result))
    assert fails(budget_of(function, single(fixed_at)), single(NAN))


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_a_kernel_may_refuse_an_empty_input_only_where_there_is_no_result():
    def refusing(function):
        def kernel(x):
            if not x.size:
                raise ValueError("empty")
            return function(x)

        return kernel

    options = {"inputs": {"x": "n"}, "sizes": {"n": [0, 3]}}
    report = arena.check(refusing(np.mean), np.mean, **options)
    assert any("no value" in reason for reason in report.coverage.left_out)
    with pytest.raises(arena.PrecisionError, match="empty"):
        arena.check(refusing(np.sum), np.sum, **options)


def test_an_optional_out_of_a_jax_function_is_left_alone():
    jnp = pytest.importorskip("jax.numpy")
    inputs = {"x": data(5), "y": data(5, seed=1)}
    arena.check(jnp.add, np.add, inputs=inputs, arrays="jax")
    with pytest.raises(arena.PrecisionError):
        arena.check(jnp.add, np.subtract, inputs=inputs, arrays="jax")


def test_floor_division_of_large_floats_may_round_its_quotient():
    inputs = single(3e10, 3e4), single(7000, 7)
    budget = budget_of(np.floor_divide, *inputs)
    assert passes(budget, single(4285715, 4285))
    assert fails(budget, single(4285714, 4286))
    assert fails(budget, single(4285724, 4285))


def test_a_float64_sine_may_reduce_small_angles_by_a_rounded_pi():
    for turns, verdict in ((1, passes), (1000, fails)):
        x = turns * np.pi + np.linspace(1e-4, 2e-3, 9)
        assert verdict(budget_of(np.sin, x), (-1) ** turns * np.sin(x - turns * np.pi))


def test_a_product_may_overflow_its_declared_accumulator():
    x, lost = np.float16([[300, 300, 0]]), np.float16([NAN])
    baseline = partial(np.prod, axis=1)
    assert not fails(budget_of(baseline, x, accumulate="float16"), lost)
    assert fails(budget_of(baseline, x), lost)


def test_narrow_interpolation_may_take_its_axes_in_either_order():
    def blend(x, axis):
        weights = np.array([0.75, 0.25]).astype(x.dtype).reshape((2, 1) if axis == 1 else 2)
        return (x * weights).sum(axis, keepdims=True).astype(x.dtype)

    x = data(4096, 2, 2, dtype="bfloat16")
    budget = budget_of(lambda x: blend(blend(x, 1), 2), x, compute="bfloat16")
    assert not fails(budget, blend(blend(x, 2), 1))
    assert fails(budget, blend(blend(x[:, ::-1], 2), 1))


def test_a_lerp_may_start_from_either_end():
    x, y, w = data(2**16), data(2**16, seed=1), -np.linspace(0.5, 1, 2**16, dtype=np.float32)
    budget = budget_of(lambda x, y, w: x + w * (y - x), x, y, w)
    assert passes(budget, y - (y - x) * (1 - w))
    assert fails(budget, x + w * (y - x) * np.float32(1 + 2e-6))


def neighbours(length, count):
    at = np.maximum((np.arange(count) + 0.5) * length / count - 0.5, 0)
    left = at.astype(int)
    return (left, 1 - (at - left)), (np.minimum(left + 1, length - 1), at - left)


def resized(x, count):
    (left, of_left), (right, of_right) = neighbours(x.shape[-1], count)
    return x[..., left] * of_left + x[..., right] * of_right


def resized_in_place(x, count):
    out = np.zeros((*x.shape[:-1], count))
    for index, weight in neighbours(x.shape[-1], count):
        out[:] += x[..., index] * weight
    return out


def from_corners(x):
    corners = product(neighbours(x.shape[-2], 4), neighbours(x.shape[-1], 16))
    return sum(x[:, i[:, None], j] * np.outer(s, t).astype(x.dtype) for (i, s), (j, t) in corners)


@pytest.mark.parametrize("resize", [resized, resized_in_place])
@pytest.mark.parametrize("shape", [(1, 1, 2), (2000, 1, 2), (2000, 2, 2)])
@pytest.mark.parametrize("zero_bits", [0, 3, 6, 12])
def test_interpolation_by_axes_allows_one_from_corners(resize, shape, zero_bits):
    # With these weights and short values, many products are exact in the baseline's order only.
    x = cut(data(*shape), zero_bits)
    budget = budget_of(lambda x: resize(resize(x, 16).mT, 4).mT, x)
    assert passes(budget, from_corners(x))
    assert fails(budget, from_corners(x) * np.float32(1 + 1e-5))


@pytest.mark.parametrize(
    ("baseline", "stable"),
    [
        (lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), special.softmax),
        (lambda x: x - np.log(np.exp(x).sum(-1, keepdims=True)), special.log_softmax),
    ],
)
@np.errstate(invalid="ignore")
def test_an_infinite_total_may_spoil_its_own_row(baseline, stable):
    x = single([1, INF, 2], [1, -INF, 2], [1, NAN, 2])
    budget, result = budget_of(baseline, x), stable(x, axis=-1)
    result[0] = NAN
    assert not fails(budget, result)
    assert fails(budget, np.full_like(x, NAN))
    assert fails(budget, np.vstack([result[:2], single([0, NAN, 0])]))


def test_an_elementwise_infinite_divisor_still_gives_zero():
    budget = budget_of(lambda x: 1 / (1 + np.exp(-x)), single(-INF, 0, NAN))
    assert passes(budget, single(0, 0.5, NAN))
    assert fails(budget, single(NAN, 0.5, NAN))


def test_a_remainder_through_the_quotient_must_be_declared():
    def by_quotient(x, y):
        return x - np.floor(x / y) * y

    inputs = {"x": "n", "y": arena.Input("n", range=(0.5, 9))}
    arena.check(np.mod, np.mod, inputs=inputs)
    arena.check(by_quotient, np.mod, inputs=inputs, fast_math=True, requires="finite")
    with pytest.raises(arena.PrecisionError):
        arena.check(by_quotient, np.mod, inputs=inputs, requires="finite")


@pytest.mark.parametrize("length", [13, 200, 2000])
@pytest.mark.parametrize("gates", [(0, 1), (0.99, 1)])
def test_a_recurrence_may_be_scanned_in_parallel(length, gates):
    def recurrent(x, gate):
        states = x.copy()
        for t in range(1, len(x)):
            states[t] = gate[t] * states[t - 1] + x[t]
        return states

    def doubling(x, gate, levels):
        x, gate = x.copy(), gate.copy()
        for step in 2 ** np.arange(levels):
            x[step:] += gate[step:] * x[:-step]
            gate[step:] = gate[step:] * gate[:-step]
        return x

    x = data(length, 100_000 // length)
    gate = np.random.default_rng(1).uniform(*gates, x.shape).astype(np.float32)
    budget, levels = budget_of(recurrent, x, gate), (length - 1).bit_length()
    assert not fails(budget, doubling(x, gate, levels))
    assert fails(budget, doubling(x, gate, 3))
    assert fails(budget, doubling(x, gate * np.float32(1 + 2e-6), levels))
