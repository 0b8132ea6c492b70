import ml_dtypes
import numpy as np
import pytest
from kernels_for_tests import register

import arena
from arena import Arena, OpDesc, PrecisionError, UsageError, dtypes, sweep


class _Tile(arena.TestCase):
    dims: tuple[int, ...] = sweep((3, 2, 4), (1, 5, 2))
    times: tuple[int, ...] = sweep((2, 3, 1), (2, 2, 2))

    def prepare_data(self, scope):
        scope["x"] = self.uniform(self.dims, -1, 1)

    def prepare_op_desc(self):
        return OpDesc(
            type="my_tile", inputs={"X": "x"}, outputs={"Out": "out"}, attrs={"times": self.times}
        )

    def run_baseline(self, scope):
        scope["out"] = np.tile(scope["x"], self.times)


@arena.kernel("my_tile")
def tile(x, *, times):
    return np.tile(x, times)


def run(kernel, case=None, **options):
    return Arena(
        case or _Tile(), "cpu", alias=register("my_tile", kernel), **options
    ).test_precision()


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "int32", "bool"])
def test_a_right_kernel_passes_every_point(dtype):
    reports = [Arena(point, "cpu", dtype=dtype).test_precision() for point in _Tile.all_points()]
    assert [(report.passed, report.coverage.trials) for report in reports] == [(True, 1)] * 4


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        (lambda x, *, times: np.tile(x, times).astype(np.float64), "dtype"),
        (lambda x, *, times: np.tile(x, times)[None], "shape"),
        (lambda x, *, times: np.tile(x, times) * np.float32("nan"), "values"),
        (lambda x, *, times: np.tile(x, times) + np.float32(1e-3), "values"),
        (lambda x, *, times: None, "missing output"),
        (lambda x, *, times: (np.tile(x, times),) * 2, "missing output"),
        (lambda x, *, times: "text", "dtype"),
    ],
)
def test_a_verdict_checks_dtype_shape_and_values(kernel, kind):
    with pytest.raises(PrecisionError) as caught:
        run(kernel, abs_error=2e-5)
    assert caught.value.report.failure.kind == kind


def test_a_kernel_that_raises_has_failed_and_keeps_its_cause():
    with pytest.raises(PrecisionError) as caught:
        run(lambda x, *, times: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert "launch.py" not in caught.value.report.failure.traceback


def test_a_stated_tolerance_decides_alone_and_is_compared_with_the_derived_one():
    def rough(x, *, times):
        return np.tile(x, times) + np.float32(1e-3)

    accuracy = run(rough, abs_error=2e-3).accuracy
    assert accuracy.budget_used == pytest.approx(0.5, abs=1e-3)
    assert accuracy.stated_over_derived > 1000
    assert run(rough, _Tile(abs_error=2e-3)).passed
    with pytest.raises(PrecisionError):
        run(rough, _Tile(abs_error={"float16": 2e-3}))
    with pytest.raises(PrecisionError):
        run(rough, rel_error=1e-4)


@pytest.mark.parametrize("body", ["abs_error = 0.5", "abs_error: float = 0.5"])
def test_a_class_states_its_tolerance_with_or_without_a_type(body):
    namespace = {"_Tile": _Tile, "__name__": __name__}
    exec(f"class Loose(_Tile):\n    {body}", namespace)
    assert run(lambda x, *, times: np.tile(x, times) + 0.25, namespace["Loose"]()).passed


def test_the_baseline_gets_its_own_wide_copy_of_what_the_kernel_gets():
    seen = {}

    class Spy(_Tile):
        def run_baseline(self, scope):
            seen["baseline"] = scope["x"].copy()
            super().run_baseline(scope)
            scope["x"][...] = 0

    def kernel(x, *, times):
        seen.setdefault("kernel", x.copy())
        return np.tile(x, times)

    run(kernel, Spy(), dtype="bfloat16")
    assert (seen["baseline"].dtype, seen["kernel"].dtype) == ("float64", "bfloat16")
    assert np.array_equal(seen["baseline"], seen["kernel"].astype(np.float64))


def test_data_depends_on_the_seed_alone():
    def data(seed):
        seen = []
        run(lambda x, *, times: seen.append(x.copy()) or np.tile(x, times), seed=seed)
        return seen[0].tobytes()

    assert data(1) == data(1) != data(2)


def test_listed_points_are_crossed_with_the_fields_that_they_leave_open():
    class Listed(_Tile):
        points = [{"dims": (1, 1, 1)}, {"dims": (2, 2, 2), "times": (1, 1, 1), "dtypes": "int8"}]

    points = list(Listed.all_points())
    assert [point.point_id() for point in points] == [
        "dims:1x1x1-times:2x3x1",
        "dims:1x1x1-times:2x2x2",
        "dims:2x2x2-times:1x1x1",
    ]
    assert [point.settings().dtypes for point in points] == [None, None, ("int8",)]


class _TwoOutputs(arena.TestCase):
    def prepare_data(self, scope):
        scope["a"], scope["b"] = self.uniform((3, 4)), self.uniform((3, 4))
        scope.pin("scale", [0.1], "float64")

    def prepare_op_desc(self):
        inputs = {"X": ["a", "b"], "Scale": "scale"}
        return OpDesc(type="pair", inputs=inputs, outputs={"Out": "out", "Index": "index"})

    def run_baseline(self, scope):
        scope["out"], scope["index"] = scope["a"] + scope["b"], scope["a"].argmax(1)


def test_every_output_is_judged_unless_it_is_excluded():
    def kernel(x, scale):
        assert scale.tolist() == [0.1]
        return x[0] + x[1], x[0].argmin(1).astype(np.int32)

    tester = Arena(_TwoOutputs(), "cpu", alias=register("pair", kernel), abs_error=10)
    with pytest.raises(PrecisionError, match="index"):
        tester.test_precision()
    assert tester.test_precision(exclude_outs=["index"]).passed
    assert tester.test_precision(exclude_outs=["Index"]).passed
    with pytest.raises(UsageError, match="did you mean 'index'"):
        tester.test_precision(exclude_outs=["indx"])
    with pytest.raises(UsageError, match="no output"):
        tester.test_precision(exclude_outs=["out", "index"])


def variant(**methods):
    return type("Variant", (_Tile,), {"__module__": __name__, **methods})()


def described(**changes):
    desc = _Tile().prepare_op_desc().model_dump() | changes
    return variant(prepare_op_desc=lambda self: OpDesc(**desc))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Arena(_Tile(), "cpo"), "'cpo'; did you mean 'cpu'"),
        (lambda: Arena(_Tile(), "cpu", alias="deff"), "'deff'; did you mean 'def'"),
        (lambda: arena.kernel("my_tile", alias=2), "alias=2 must be a string"),
        (lambda: arena.kernel("my_tile", place=None), "unknown place 'None'"),
        (lambda: Arena(_Tile(), "cpu", seed=[1]), r"seed=\[1\]"),
        (lambda: Arena(_Tile(), "cpu", dtype="flaot32"), "did you mean 'float32'"),
        (lambda: Arena(_Tile(), "cpu", abs_error=-1), "abs_error=-1"),
        (lambda: Arena(_Tile(), "cpu", rel_error=float("nan")), "rel_error=nan"),
        (lambda: Arena(_Tile(), "cpu", abs_eror=1), "did you mean 'abs_error'"),
        (lambda: Arena(_Tile, "cpu"), r"make one with _Tile\("),
        (lambda: Arena(_Tile(dimz=(1,)), "cpu"), "'dimz'; did you mean 'dims'"),
        (lambda: Arena(_Tile(dims="wide"), "cpu"), "dims='wide'"),
        (lambda: Arena(_Tile(abs_error=-1.0), "cpu"), "abs_error=-1"),
        (lambda: Arena(described(type="my_tlie"), "cpu"), "did you mean 'my_tile'"),
        (lambda: Arena(described(inputs={"X": "xx"}), "cpu"), "'xx'; did you mean 'x'"),
        (lambda: Arena(described(attrs={"time": 1}), "cpu"), "'time'; did you mean 'times'"),
        (lambda: Arena(described(attrs={}), "cpu"), "times"),
        (lambda: Arena(described(type="mean", inputs={"XX": "x"}), "cpu"), "did you mean 'X'"),
        (lambda: Arena(described(outputs={"Out": "y"}), "cpu"), "did not produce output 'y'"),
        (lambda: Arena(variant(run_baseline=lambda self, s: 1 / 0), "cpu"), "ZeroDivisionError"),
        (
            lambda: Arena(variant(RunBaseline=lambda self, s: None), "cpu"),
            "here it is run_baseline",
        ),
        (lambda: Arena(variant(abs_eror=1), "cpu"), "did you mean 'abs_error'"),
        (lambda: Arena(_Tile(dims=(10**6,) * 3), "cpu"), "the limit is 1,073,741,824"),
    ],
)
def test_a_mistake_is_a_usage_error_that_names_it(mistake, words):
    with pytest.raises(UsageError, match=words) as caught:
        mistake().test_precision()
    assert not isinstance(caught.value, AssertionError)


def test_a_misspelt_method_is_named():
    class Incomplete(arena.TestCase):
        def prepare_date(self, scope): ...

    with pytest.raises(UsageError, match="is 'prepare_date' a misspelling"):
        Incomplete.all_points()


def test_a_sweep_past_the_limit_is_refused_at_once():
    class Vast(_Tile):
        a: int = sweep(*range(2000))
        b: int = sweep(*range(2000))

    with pytest.raises(UsageError, match="16,000,000 points; the limit is 1,000,000"):
        Vast.all_points()


def test_kernels_are_found_by_dtype_and_never_replaced_in_silence():
    def single(x, *, times):
        return np.tile(x, times)

    def half(x, *, times):
        return np.tile(x, times) * 0

    arena.kernel("my_tile", alias="split", dtypes=["float32"])(single)
    arena.kernel("my_tile", alias="split", dtypes=["float16"])(half)
    assert Arena(_Tile(), "cpu", alias="split").test_precision().passed
    with pytest.raises(PrecisionError):
        Arena(_Tile(), "cpu", alias="split", dtype="float16").test_precision()
    with pytest.raises(UsageError, match="no bfloat16 kernel"):
        Arena(_Tile(), "cpu", alias="split", dtype="bfloat16").test_precision()
    with pytest.raises(UsageError, match="already has a kernel"):
        arena.kernel("my_tile", alias="split")(lambda x, *, times: x)


def test_performance_warms_up_and_repeats():
    calls = []
    alias = register("my_tile", lambda x, *, times: calls.append(1))
    timing = Arena(_Tile(), "cpu", alias=alias).test_performance(warmup=2, repeats=5)
    assert (len(calls), len(timing.times)) == (7, 5)
    assert min(timing.times) <= timing.median <= max(timing.times)
    assert 0 <= timing.spread <= max(timing.times) - min(timing.times)


@pytest.mark.parametrize(
    ("value", "dtype", "rounded"),
    [
        (1 + 2**-8 + 2**-40, "bfloat16", 1 + 2**-7),  # through float32 it would round to 1
        (1 + 2**-8, "bfloat16", 1.0),
        (0.1, "float32", float(np.float32(0.1))),
        (1e300, "bfloat16", np.inf),
        (2.5, "int8", 2),
    ],
)
def test_round_to_rounds_once(value, dtype, rounded):
    assert arena.round_to(value, dtype) == rounded


@pytest.mark.parametrize("name", dtypes.FLOATS)
def test_the_table_of_formats_agrees_with_ml_dtypes(name):
    info, form = ml_dtypes.finfo(dtypes.DTYPES[name]), dtypes.FORMATS[name]
    assert (form.digits, form.largest) == (info.nmant + 1, float(info.max))
    assert form.smallest_subnormal == float(info.smallest_subnormal)


def test_a_result_that_cancels_to_zero_is_not_measured_in_ulp():
    x = np.float32([[1, 2.0**-30, -1, -(2.0**-30)], [1, 2, 3, 2.0**-30]])
    accuracy = arena.check(
        lambda x: x.cumsum(axis=1)[:, -1], lambda x: x.sum(axis=1), inputs={"x": x}
    ).accuracy
    assert (accuracy.max_abs, accuracy.max_ulp) == (2.0**-30, 0)
