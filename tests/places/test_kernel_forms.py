"""In-place inputs, several outputs, lists, attributes, packed inputs and judges, in each kind."""

import numpy as np
import pytest
from kernels_for_tests import failure_of

import arena

pytestmark = pytest.mark.parametrize(
    ("place", "arrays"), [("cpu", "numpy"), ("cpu", "torch"), ("cuda", "torch")]
)


@pytest.fixture
def both_ways(place, arrays, request):
    if place == "cuda":
        request.getfixturevalue("cuda")

    def check(right, wrong, baseline, **options):
        options |= {"place": place, "arrays": arrays, "effort": "quick"}
        arena.check(right, baseline, **options)
        return failure_of(wrong, baseline, **options).kind

    return check


def test_in_place(both_ways):
    def step(weight, slope, *, rate):
        weight -= rate * slope

    def changes_both(weight, slope, *, rate):
        weight -= rate * slope
        if slope.shape[0]:
            slope[0] = 7

    inputs = {"weight": arena.Input("n", inplace=True), "slope": "n"}
    assert (
        both_ways(step, changes_both, step, inputs=inputs, attrs={"rate": 0.1}) == "input changed"
    )


def test_several_outputs_in_buffers(both_ways):
    def right(x, *, out):
        out[0][...], out[1][...] = -x, abs(x)

    def forgets(x, *, out):
        out[0][...] = -x

    assert both_ways(right, forgets, lambda x: (-x, abs(x)), inputs={"x": "m n"}) == "unwritten"


def test_lists_in_and_out(both_ways):
    def negate(parts):
        return [-part for part in parts]

    def skips_the_last(parts):
        return [*negate(parts[:-1]), parts[-1] * 1]

    assert (
        both_ways(negate, skips_the_last, negate, inputs={"parts": ["a", "b", "c d"]}) == "values"
    )


def test_packed_int4(both_ways):
    def low_half(packed, scales):
        return ((packed & 15) - 8) * scales

    def without_mask(packed, scales):
        return (packed % 8 - 8) * scales

    inputs = {"packed": arena.Input("m k//2", dtype="int8"), "scales": "m 1"}
    assert both_ways(low_half, without_mask, low_half, inputs=inputs) == "values"


def test_a_judge_accepts_any_tied_index(both_ways):
    def last_peak(x):
        return len(x) - 1 - x[list(range(len(x)))[::-1]].argmax()

    def judge(actual, expected, x):
        return x[actual] == x[expected]

    options = {"inputs": {"x": arena.Input("n", range=(0, 3), dtype="int32")}, "judge": judge}
    assert both_ways(last_peak, lambda x: x.argmin(), np.argmax, **options) == "values"
