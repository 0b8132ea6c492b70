import tracemalloc

import numpy as np
import pytest
from kernels_for_tests import double, failure_of, register, row_sum, softmax, wide

import arena
from arena import Input, UsageError


def seen_by(kernel, baseline=None, **keywords):
    """The report, and for each call the arrays that the kernel got, with their strides."""
    calls = []

    def spy(*arrays):
        calls.append([(array.copy(), array.strides) for array in arrays])
        return kernel(*arrays)

    return arena.check(spy, baseline or kernel, **keywords), calls


def test_default_effort_covers_each_kind_on_each_axis():
    report, calls = seen_by(double, inputs={"x": "m n"})
    tensors = [call[0][0] for call in calls]
    for axis in (0, 1):
        lengths = {x.shape[axis] for x in tensors}
        assert lengths >= {*range(18), 31, 32, 33, 63, 65, 127, 129, 255, 257, 1023, 1025}
        assert max(lengths) > 65536
    assert any(np.isnan(x).any() for x in tensors)
    assert any(0 in strides and x.size > 1 for [(x, strides)] in calls)
    assert {"transposed", "stepped", "pitched", "offset"} <= set(report.coverage.layouts)
    sizes = [x.size for x in tensors]
    assert max(sizes[:50]) < 100


def test_a_seed_gives_the_same_trials():
    def trials(seed):
        calls = seen_by(softmax, inputs={"x": "m n"}, seed=seed, effort="quick")[1]
        return [(x.shape, x.tobytes(), strides) for [(x, strides)] in calls]

    assert trials(3) == trials(3) != trials(4)


def test_effort_orders_the_number_of_trials():
    counts = [
        arena.check(double, double, inputs={"x": "n"}, effort=effort).coverage.trials
        for effort in ("quick", "default", "thorough")
    ]
    assert 20 < counts[0] < counts[1] / 3 < counts[2] / 9


def test_a_negative_stride_must_not_give_wrong_values():
    def ignores_the_sign(x):
        return 2 * (x[::-1] if x.strides[0] < 0 else x)

    failure = failure_of(ignores_the_sign, double, inputs={"x": "9"})
    assert "negative stride" in failure.diagnosis
    arena.check(ignores_the_sign, double, inputs={"x": "9"}, requires="unit_stride")


def test_a_negative_stride_does_not_reach_torch_through_dlpack():
    import torch

    report = arena.check(lambda x: (2 * torch.from_dlpack(x)).numpy(), double, inputs={"x": "9"})
    assert "negative stride" in str(report.coverage.left_out)


def test_only_thorough_effort_fails_a_kernel_that_refuses_a_negative_stride():
    def refuses(x):
        if x.strides[0] < 0:
            raise ValueError("as torch.from_numpy does")
        return 2 * x

    assert "negative stride" in str(arena.check(refuses, double, inputs={"x": "9"}).coverage)
    assert failure_of(refuses, double, inputs={"x": "9"}, effort="thorough").kind == "raised"


@pytest.mark.parametrize(
    "baseline",
    [lambda x: x[:, None] * x, lambda x: (x[:, None, None] * x[:, None] * x).max(initial=0)],
)
def test_memory_is_capped_whatever_the_operator_makes_of_a_size(baseline):
    largest = []
    arena.check(lambda x: largest.append(len(x)) or baseline(x), baseline, inputs={"x": "n"})
    tracemalloc.start()
    baseline(np.ones(max(largest)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2**19 < peak < 2**25


def test_inputs_stay_within_what_they_allow():
    inputs = {
        "x": Input("#m k", range=(0.1, 0.7), multiple_of=16, contiguous=True),
        "packed": Input("k//8 h", dtype="uint8"),
        "index": Input("3", index_of="h"),
        "order": Input("h", make=lambda rng, shape: rng.permutation(shape[0])),
    }
    _, calls = seen_by(lambda x, *rest: x, inputs=inputs, dtypes=["bfloat16"], sizes={"h": [4, 6]})
    for (x, strides), (packed, _), (index, _), (order, _) in calls:
        assert ((wide(x) >= 0.1) & (wide(x) <= 0.7)).all()
        assert x.shape[1] % 16 == 0 and (x.size == 0 or strides == x.strides)
        assert (packed.dtype, len(packed)) == ("uint8", x.shape[1] // 8)
        assert set(index) <= set(order) == set(range(packed.shape[1]))
    assert {call[1][0].shape[1] for call in calls} == {4, 6}


@pytest.mark.parametrize(
    "requires",
    [
        lambda x: x.flags.c_contiguous and x.shape[-1] % 16 == 0,
        {"contiguous": True, "multiple_of": 16},
        arena.Requires(contiguous=True, sizes={"n": arena.Size(multiple_of=16)}),
    ],
)
def test_a_kernel_is_probed_only_within_what_it_requires(requires):
    def narrow(x):
        assert x.flags.c_contiguous and x.shape[-1] % 16 == 0
        return 2 * x

    def wrong(x):
        return np.nan_to_num(narrow(x), nan=0, posinf=np.inf, neginf=-np.inf)

    assert arena.check(narrow, double, inputs={"x": "m n"}, requires=requires).coverage.trials > 150
    assert failure_of(wrong, double, inputs={"x": "m n"}, requires=requires).kind == "values"


def test_a_point_past_what_a_kernel_requires_is_unsupported_not_passed():
    with pytest.raises(UsageError, match="requires contiguous"):
        arena.check(double, double, inputs={"x": np.ones((3, 4), "f4").T}, requires="contiguous")


def test_assume_leaves_inputs_out_and_counts_them():
    def log(x):
        arena.assume(x > 0)
        return np.log(x)

    def kernel(x):
        assert (x > 0).all()
        return np.log(x)

    coverage = arena.check(kernel, log, inputs={"x": "n"}).coverage
    assert coverage.left_out["outside the baseline's assumptions"] > 20
    assert coverage.trials > 150


def test_a_bug_in_the_baseline_does_not_shrink_the_test():
    with pytest.raises(UsageError, match=r"IndexError on shapes \(1,\).*assume"):
        arena.check(
            lambda x: x[-1:], lambda x: x[[1]] * 0 + x[-1:], inputs={"x": "n"}, requires="finite"
        )


@pytest.mark.parametrize(
    ("baseline", "words"),
    [
        (lambda x: arena.assume(False), "no trial"),
        (lambda x: np.log(-1 - x * x), "next to nothing"),
    ],
)
def test_a_check_that_judged_nothing_is_no_pass(baseline, words):
    with pytest.raises(UsageError, match=words):
        arena.check(lambda x: x * np.nan, baseline, inputs={"x": Input("n", range=(0, 1))})


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"inputs": {"x": "m,n"}}, "cannot read 'm,n'"),
        ({"inputs": {"x": "__import__('os')"}}, "cannot read"),
        ({"inputs": {"x": "*a *b"}}, "more than one"),
        ({"inputs": {"x": "100000 100000"}}, "10,000,000,000 elements; the limit"),
        ({"inputs": {"x": "m n"}, "sizes": {"nn": [3]}}, "did you mean 'n'"),
        ({"inputs": {"x": "n"}, "comptue": "tf32"}, "did you mean 'compute'"),
        ({"inputs": {"x": "n"}, "compute": "tf23"}, "did you mean 'tf32'"),
        ({"inputs": {"x": "n"}, "effort": "quik"}, "did you mean 'quick'"),
        ({"inputs": {"x": "n"}, "dtypes": []}, "dtypes"),
        ({"inputs": {"x": "n", "y": "n"}}, "cannot take 2"),
        ({"inputs": ["n"]}, "must name each input"),
        ({"inputs": {"x": np.ones(2, complex)}}, "complex128"),
    ],
)
def test_bad_arguments_are_named(keywords, words):
    with pytest.raises(UsageError, match=words):
        arena.check(double, double, **keywords)


def test_given_arrays_are_used_as_they_are():
    x = np.arange(24, dtype=np.float16).reshape(4, 6)[:, ::2]
    report, calls = seen_by(double, inputs={"x": x})
    assert (report.dtype, report.coverage.trials) == ("float16", 1)
    assert np.array_equal(calls[0][0][0], x) and calls[0][0][1] == x.strides


def test_a_kernel_that_equals_the_rounded_baseline_pays_for_no_budget():
    runs = []
    x = np.float32([1, 2, 3])
    arena.check(double, lambda x: runs.append(type(x)) or 2 * x, inputs={"x": x})
    assert runs == [np.ndarray]


def test_a_case_that_uses_size_is_probed():
    class _Sum(arena.TestCase):
        def prepare_data(self, scope):
            scope["x"] = self.uniform((self.size("m"), self.size("n", min=1)), 1, 2)

        def prepare_op_desc(self):
            return arena.OpDesc(type="my_sum", inputs={"X": "x"}, outputs={"Out": "out"})

        def run_baseline(self, scope):
            scope["out"] = row_sum(scope["x"])

    def right(x):
        assert x.shape[1] and ((x >= 1) & (x <= 2)).all()
        return row_sum(x)

    assert arena.Arena(_Sum(), "cpu", alias=register("my_sum", right)).test_precision().passed
    alias = register("my_sum", lambda x: row_sum(x[:, :16]))
    with pytest.raises(arena.PrecisionError) as caught:
        arena.Arena(_Sum(), "cpu", alias=alias).test_precision()
    assert caught.value.report.failure.sizes == {"m": 1, "n": 17}


def test_integer_division_by_zero_is_outside_the_domain():
    def kernel(x, y):
        return np.where(y == 0, -1, x // y)

    report = arena.check(kernel, np.floor_divide, inputs={"x": "n", "y": "n"}, dtypes=["int32"])
    assert report.coverage.left_out["an integer division by zero"]
    failure = failure_of(
        lambda x, y: np.trunc(x / y).astype(x.dtype),
        np.floor_divide,
        inputs={"x": "n", "y": "n"},
        dtypes=["int32"],
    )
    assert failure.kind == "values"


@pytest.mark.parametrize("seed", range(4))
def test_quick_effort_always_has_the_commonest_kinds(seed):
    report, calls = seen_by(double, inputs={"x": "m n"}, effort="quick", seed=seed)
    assert {"NaN inside", "large", "negative", "tiny"} <= set(report.coverage.values)
    assert {"stepped", "transposed", "offset"} <= set(report.coverage.layouts)
    assert {0, 35, 1027} <= {x.shape[1] for [(x, _)] in calls}


def test_a_nan_of_either_sign_is_tried():
    def by_bits(x):
        return np.where(np.isnan(x) & np.signbit(x), -np.inf, x).max()

    with pytest.raises(arena.PrecisionError):
        arena.check(by_bits, np.max, inputs={"x": "n"})
    arena.check(np.max, np.max, inputs={"x": "n"})
