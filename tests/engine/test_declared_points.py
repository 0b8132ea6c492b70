"""Cases with fixed data: stale results, excluded outputs, and typos that could pass unseen."""

import numpy as np
import pytest
from kernels_for_tests import double, failure_of, register

import arena
from arena import Arena, OpDesc, PrecisionError, UsageError
from arena.plugin.items import _planned_ahead

X = np.random.default_rng(0).standard_normal((3, 5)).astype(np.float32)


class _Masked(arena.TestCase):
    op: str = "masked_copy"
    outputs: dict = {"Mask": "mask", "Out": "out"}
    attrs: dict = {}

    def prepare_data(self, scope):
        scope["x"] = X

    def prepare_op_desc(self):
        return OpDesc(type=self.op, inputs={"X": "x"}, outputs=self.outputs, attrs=self.attrs)

    def run_baseline(self, scope):
        scope["out"] = scope["x"]


@pytest.mark.parametrize("stated", [{}, {"abs_error": 1e-5}])
def test_a_result_kept_by_shape_is_stale(stated):
    kept = {}

    def cached(x):
        return kept.setdefault(x.shape, 2 * x).copy()

    failure = failure_of(cached, double, inputs={"x": X}, **stated)
    assert failure.kind == "earlier calls"


def test_a_result_may_stay_the_same_where_the_baseline_does():
    def peak(x):
        return x.max()

    assert arena.check(peak, peak, inputs={"x": X}).passed


def test_adding_to_the_output_is_told_from_not_writing_it():
    def adds(x, *, out):
        out += 2 * x

    assert failure_of(adds, double, inputs={"x": X}).kind == "old output read"


@pytest.mark.parametrize("key", ["Mask", "mask"])
def test_an_excluded_output_needs_no_baseline(key):
    def tester(kernel):
        return Arena(_Masked(), "cpu", alias=register("masked_copy", kernel))

    right = tester(lambda x: (x > 0, x))
    assert right.test_precision([key]).passed
    with pytest.raises(UsageError, match="did not produce output 'mask'"):
        right.test_precision()
    with pytest.raises(PrecisionError):
        tester(lambda x: (x, -x)).test_precision([key])


def test_a_misspelt_choice_of_a_bundled_operator_is_named():
    def dropout(implementation):
        attrs = {"dropout_prob": 0.2, "dropout_implementation": implementation}
        return Arena(_Masked(op="dropout", outputs={"Out": "out"}, attrs=attrs), "cpu")

    assert dropout("upscale_in_train").test_precision().passed
    with pytest.raises(UsageError, match="did you mean 'upscale_in_train'"):
        dropout("upscale_in_trian").test_precision()


def test_a_misspelt_override_is_refused():
    class _WithHelper(_Masked):
        def run_baseline_twice(self, scope): ...

    with pytest.raises(UsageError, match="did you mean 'run_baseline'"):

        class _Misspelt(_WithHelper):
            def run_basline(self, scope): ...


def test_planning_ahead_loses_no_point_before_a_faulty_one():
    def jobs():
        yield from range(100)
        raise UsageError("a faulty point")

    assert list(_planned_ahead(range(200))) == list(range(200))
    seen = []
    with pytest.raises(UsageError, match="faulty"):
        seen.extend(_planned_ahead(jobs()))
    assert seen == list(range(100))
