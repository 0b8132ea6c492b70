import numpy as np
import pytest
from kernels_for_tests import double, failure_of, row_sum, wide

import arena


@pytest.mark.parametrize("limit", [16, 100, 65535])
def test_a_failure_shrinks_to_the_first_size_that_fails(limit):
    def kernel(x):
        return np.where(np.arange(x.shape[1]) < limit, 2 * x, 0)

    failure = failure_of(kernel, double, inputs={"x": "m n"})
    assert failure.sizes == {"m": 1, "n": limit + 1}
    assert failure.mattered == [f"fails at n = {limit + 1}, passes at {limit}", "any values"]
    assert failure.operands[0].layout == "dense"


def test_only_the_layout_that_matters_is_kept():
    def kernel(x, y):
        return x + y.ravel(order="K").reshape(y.shape)

    failure = failure_of(kernel, np.add, inputs={"x": "m n", "y": "m n"})
    assert [operand.shape for operand in failure.operands] == [(2, 2), (2, 2)]
    assert [operand.layout == "dense" for operand in failure.operands] == [True, False]


def test_the_value_that_matters_survives():
    failure = failure_of(
        lambda x: row_sum(np.where(np.isnan(x), 0, x)), row_sum, inputs={"x": "m n"}
    )
    assert failure.sizes == {"m": 1, "n": 1}
    assert "NaN" in failure.mattered[0]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("bits", "stated"), [(0x3A37, {}), (0xD4C1, {"abs_error": 0.02}), (0x3A37, {"rel_error": 0.02})]
)
def test_one_wrong_value_among_all_of_a_narrow_dtype(dtype, bits, stated):
    def right(x):
        return np.arctan(wide(x)).astype(x.dtype)

    def wrong(x):
        return np.where(x.view(np.uint16) == bits, right(x) + np.ones_like(x), right(x))

    keywords = {"inputs": {"x": "n"}, "dtypes": [dtype], **stated}
    [element] = failure_of(wrong, np.arctan, **keywords).differences[0].worst
    assert element.inputs["x"] == float(np.uint16(bits).view(dtype))
    assert f"every {dtype}" in arena.check(right, np.arctan, **keywords).coverage.values


def one_and_a_half(x):
    return x * 1.5 * (1 + 2**-40)  # rounds ties away from zero, and a kernel to even


def clamped(x):
    return np.minimum(x, 30000) * np.float16(1.5)


def test_among_all_values_a_stated_tolerance_and_the_budget_must_both_object():
    def right(x):
        return x * np.float16(1.5)

    def rough(x):
        return np.where(abs(x) < 1, right(x) + np.float16(0.01), right(x))

    keywords = {"inputs": {"x": "n"}, "dtypes": ["float16"], "abs_error": 0.1}
    for kernel in (right, rough):
        assert arena.check(kernel, one_and_a_half, **keywords).accuracy.budget_used <= 1
    failure = failure_of(clamped, one_and_a_half, **keywords)
    [element] = failure.differences[0].worst
    assert element.inputs["x"] > 30000
    assert "any value" in failure.regression_test
    # On request the tolerance decides alone, and one step of a large result is past it.
    assert failure_of(right, one_and_a_half, exhaustive=True, **keywords).kind == "values"


def test_every_narrow_value_in_the_domain_is_tried():
    seen = np.zeros(2**16, bool)

    def kernel(x):
        seen[x.view(np.uint16)] = True
        return np.sqrt(x)

    def baseline(x):
        arena.assume((x >= 0.3) & (x < 777))
        return np.sqrt(x)

    report = arena.check(kernel, baseline, inputs={"x": "*dims"}, dtypes=["float16"])
    values = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float64)
    assert np.array_equal(seen, (values >= 0.3) & (values < 777))
    assert report.accuracy.by_range


def test_every_float32_in_a_range_on_request():
    def wrong(x):
        return np.exp(x) * np.where(x == np.float32(1.2345678), np.float32(1.00001), np.float32(1))

    keywords = {"inputs": {"x": arena.Input("n", range=(1, 1.5))}, "effort": "quick"}
    assert arena.check(wrong, np.exp, **keywords).passed
    report = arena.check(np.exp, np.exp, exhaustive=True, **keywords)
    assert report.coverage.elements > 2**22
    assert 0 < max(ulp for *_, ulp in report.accuracy.by_range) < 8
    [element] = failure_of(wrong, np.exp, exhaustive=True, **keywords).differences[0].worst
    assert element.inputs["x"] == float(np.float32(1.2345678))
