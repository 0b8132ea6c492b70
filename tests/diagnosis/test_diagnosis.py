import ml_dtypes
import numpy as np
import pytest
from kernels_for_tests import double, failure_of, row_sum, softmax, wide

import arena

X = np.random.default_rng(0).standard_normal((4, 12, 35)).astype(np.float32)
ROWS = {"x": "m n"}


def zeroed(where):
    def kernel(x):
        out = 2 * x
        out[where] = 0
        return out

    return kernel


def through(dtype):
    return lambda x: wide((x * np.float32(1.7)).astype(dtype))


def truncates(x):
    return ((wide(x) * np.float32(1.7)).view(np.uint32) >> 16).astype(np.uint16).view(x.dtype)


def scale(x):
    return x * 1.7


@pytest.mark.parametrize(
    ("kernel", "baseline", "x", "words"),
    [
        (zeroed(np.s_[..., 32:]), double, X, "the last 3 columns (the tail: 35 mod 4 or 8 or 16"),
        (zeroed(np.s_[:, 5]), double, X, "only in row 5"),
        (zeroed(np.s_[2]), double, X, "only in batch 2"),
        (zeroed(np.s_[:, 4:8, 16:32]), double, X, "one tile, rows 4 to 7 and columns 16 to 31"),
        (lambda x: 2 * x.T, double, X[0, :, :12], "transposed"),
        (lambda x: np.roll(2 * x, 1, -1), double, X, "shifted by 1 element along axis 2"),
        (lambda x: 2 * x[[2, 0, 3, 1]], double, X, "permuted"),
        (lambda x: 3 * x, double, X, "constant factor of 1.5"),
        (lambda x: 2 * x + 0.25, double, X, "constant offset of 0.25"),
        (lambda x: 0 * x, double, X, "Every element of out is"),
        (through("float16"), scale, X, 'declare compute="float16"'),
        (through("bfloat16"), scale, X, 'declare compute="bfloat16"'),
        (lambda x: through("bfloat16")(x).astype("f2"), scale, X.astype("f2"), "through bfloat16"),
        (truncates, scale, X.astype(ml_dtypes.bfloat16), "truncated towards zero"),
    ],
)
def test_given_tensors(kernel, baseline, x, words):
    assert words in failure_of(kernel, baseline, inputs={"x": x}).diagnosis


def normalise(x, epsilon=1e-5):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


@pytest.mark.parametrize(
    ("kernel", "baseline", "keywords", "cause", "words"),
    [
        (lambda x: row_sum(x[:, : x.shape[1] // 16 * 16]), row_sum, {}, "tail", "multiple of 16"),
        (lambda x: row_sum(x[:, :256]), row_sum, {}, "size limit", "up to n = 256"),
        (lambda x: 2 * x.ravel("K").reshape(x.shape), double, {}, "layout", "strides"),
        (lambda x: np.fmax(x, 0), lambda x: np.maximum(x, 0), {}, "NaN swallowed", "NaN in x"),
        (lambda x: np.exp(x) / row_sum(np.exp(x))[:, None], softmax, {}, "overflow", "exceed"),
        (lambda x: normalise(x, 1e-6), normalise, {}, "epsilon", "smaller"),
        (
            lambda x: np.cumsum(np.pad(x, [(0, 0), (1, 0)]), 1)[:, -1],
            row_sum,
            {"dtypes": ["float16"]},
            "narrow accumulator",
            'accumulate="float16"',
        ),
        (np.exp, np.exp, {"abs_error": 1e-12}, "tight tolerance", "stated tolerance"),
    ],
)
def test_experiments(kernel, baseline, keywords, cause, words):
    failure = failure_of(kernel, baseline, inputs=ROWS, **keywords)
    assert failure.cause == cause
    assert words in failure.diagnosis


@pytest.mark.parametrize("inputs", [{"x": X}, ROWS])
@pytest.mark.parametrize("kernel", [np.sin, lambda x: np.cos(37 * x) * 5])
def test_where_nothing_fits_nothing_is_said(kernel, inputs):
    assert failure_of(kernel, np.exp, inputs=inputs).diagnosis is None


def test_a_block_of_the_next_power_of_two_whose_padding_counts():
    def pads_with_zeros(x):
        n = x.shape[1]
        return softmax(np.pad(x, [(0, 0), (0, (1 << (n - 1).bit_length()) - n)]))[:, :n]

    failure = failure_of(pads_with_zeros, softmax, inputs=ROWS)
    assert failure.cause == "tail" and "n is not a power of two" in failure.diagnosis


def test_a_tail_that_only_negative_values_show():
    def pads_with_zeros(x):
        return np.pad(x, [(0, 0), (0, -x.shape[1] % 16)]).max(axis=1)

    failure = failure_of(pads_with_zeros, lambda x: x.max(axis=1), inputs=ROWS)
    assert "not a multiple of 16" in failure.diagnosis
    assert failure.mattered[-1].endswith("negative' in x")


def test_a_rounding_error_in_one_layout_is_not_blamed_on_strides():
    # NumPy keeps the running sum in float16 only where it cannot add along contiguous memory.
    failure = failure_of(row_sum, row_sum, inputs=ROWS, dtypes=["float16"])
    assert "float16" in failure.diagnosis
    assert "mishandles" not in failure.diagnosis


@pytest.mark.parametrize("factor", [1.001, 1.01])
def test_a_faint_tail_is_no_approximate_formula(factor):
    def kernel(x):
        out = 3 * wide(x)
        out[..., 32:] *= factor
        return out.astype(x.dtype)

    failure = failure_of(kernel, lambda x: 3 * x, inputs={"x": X.astype(np.float16)})
    assert "only in the last 3 columns" in failure.diagnosis


def test_an_approximation_on_sorted_data_is_no_tail():
    def kernel(x):
        return np.where(x > 3, x * x * (1 + (x - 3) * np.float32(5e-6)), x * x)

    x = np.linspace(0, 4, 400, dtype=np.float32)
    assert failure_of(kernel, np.square, inputs={"x": x}).cause != "tail"


@pytest.mark.parametrize(
    ("change", "x", "words"),
    [
        (lambda y: y + 0.01, (2 * X).astype(np.float16), "offset of 0.01."),
        (lambda y: y * 1.01, X.astype(np.float16), "factor of 1.01."),
        (lambda y: y + 1, X + 1000, "offset of 1."),
        (lambda y: y * 1.00000001, X.astype(np.float64), "factor of 1.00000001."),
    ],
)
def test_a_factor_is_told_from_an_offset_with_the_digits_that_are_known(change, x, words):
    def kernel(x):
        return change(2 * x.astype(np.float64)).astype(x.dtype)

    assert failure_of(kernel, double, inputs={"x": x}).diagnosis.endswith(words)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (X[0] * 1e-3, X[1]),
        (X[0] + 2000, X[1] + 1000),
        (X[0] + 1000, X[1]),
        (np.where(X[1] == X[1].max(), 3e4, X[0]), np.where(X[1] == X[1].max(), 1e4, X[1])),
    ],
)
def test_unrelated_values_have_no_factor_or_offset(actual, expected):
    failure = failure_of(lambda x: actual.copy(), lambda x: x, inputs={"x": expected})
    assert failure.cause not in ("factor", "offset")


def test_a_result_that_is_never_right_and_never_the_same():
    rng = np.random.default_rng(0)

    def kernel(x):
        return 2 * x + rng.random(x.shape, np.float32)

    assert failure_of(kernel, double, inputs={"x": X}).cause == "differs between calls"


@pytest.mark.parametrize("divides", [False, True])
def test_declared_narrow_steps_do_not_hide_a_narrow_accumulator(divides):
    def finished(total, x):
        return total / x.dtype.type(x.shape[1]) if divides else total

    def cause_of(add_up):
        return failure_of(
            lambda x: finished(add_up(x), x),
            lambda x: finished(row_sum(x), x),
            inputs={"x": "1 n"},
            sizes={"n": arena.Size(min=1)},
            dtypes=["bfloat16"],
            compute="bfloat16",
        ).cause

    assert cause_of(lambda x: np.cumsum(x, 1)[:, -1]) == "narrow accumulator"
    assert cause_of(lambda x: row_sum(wide(x[:, :256])).astype(x.dtype)) == "size limit"


def test_one_given_mean_names_the_format_in_which_its_sum_stalls():
    inputs = {"x": np.abs(np.resize(X, 512)).astype(ml_dtypes.bfloat16)}
    failure = failure_of(lambda x: np.cumsum(x)[-1] / x.dtype.type(512), np.mean, inputs=inputs)
    assert 'accumulate="bfloat16"' in failure.diagnosis


def test_one_given_sum_tells_a_narrow_accumulator_from_dropped_terms():
    inputs = {"x": np.abs(np.resize(X, 4096)).astype(np.float16)}
    stalled = failure_of(lambda x: np.cumsum(x)[-1], np.sum, inputs=inputs)
    assert 'accumulate="float16"' in stalled.diagnosis
    dropped = failure_of(lambda x: wide(x[:2048]).sum().astype(x.dtype), np.sum, inputs=inputs)
    assert dropped.diagnosis is None
