"""The comparator against a slow oracle in rational arithmetic."""

import math
import threading
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import torch
from awkward_values import TOLERANCES, awkward_pair

from arena.compare import (
    blocks,
    compare,
    describe,
    host,
    identical,
    largest_errors,
    measure,
    scan,
    scratch,
    ulp_errors,
)
from arena.dtypes import DTYPES, FLOATS, is_float
from arena.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["small", "blocks", "threads"])
def route(request, monkeypatch):
    """Sends a few hundred elements down the paths that large arrays take."""
    if request.param != "small":
        for module in (host, measure, scan):
            monkeypatch.setattr(module, "SMALL", 6)
        monkeypatch.setattr(blocks, "BUFFER_BYTES", 256)
    if request.param == "threads":
        monkeypatch.setattr(blocks, "THREADED", 0)
        monkeypatch.setattr(blocks, "_cores", lambda: 3)


def is_wrong(actual, expected, atol, rtol, equal_nan=True):
    if not (math.isfinite(actual) and math.isfinite(expected)):
        return not (actual == expected or (equal_nan and actual != actual and expected != expected))
    error = abs(Fraction(actual) - Fraction(expected))
    return error > Fraction(atol) + Fraction(rtol) * abs(Fraction(expected))


def oracle(actual, expected, *limits):
    pairs = zip(actual.ravel().tolist(), expected.ravel().tolist(), strict=True)
    return np.array([is_wrong(*pair, *limits) for pair in pairs], bool).reshape(actual.shape)


def check_statistics(difference, actual, expected, wrong):
    assert difference.wrong == wrong.sum()
    with np.errstate(all="ignore"):
        finite = np.isfinite(actual) & np.isfinite(expected)
    assert difference.non_finite == (wrong & ~finite).sum()
    assert sum(difference.ulp_histogram) == (wrong & finite).sum()
    assert len({element.index for element in difference.worst}) == min(5, wrong.sum())
    assert all(wrong[element.index] for element in difference.worst)
    largest = largest_errors(actual[wrong], expected[wrong])
    assert (difference.max_abs, difference.max_ulp) == pytest.approx(largest, rel=1e-6)
    cells = np.zeros(np.shape(difference.map.wrong), int)
    positions = np.argwhere(wrong.reshape(difference.map.extent)) // difference.map.cell
    np.add.at(cells, tuple(positions.T), 1)
    assert difference.map.wrong == cells.tolist()


@pytest.mark.parametrize("name", DTYPES)
def test_verdicts_are_exact(name, route):
    rng = np.random.default_rng(0)
    for turn, (atol, rtol) in enumerate(TOLERANCES):
        actual, expected = awkward_pair(rng, DTYPES[name])
        limits = {"atol": atol, "rtol": rtol, "equal_nan": bool(turn % 2)}
        wrong = oracle(actual, expected, *limits.values())
        assert compare(actual[~wrong], expected[~wrong], **limits) is None
        if wrong.any():
            check_statistics(compare(actual, expected, **limits), actual, expected, wrong)
        for at in np.flatnonzero(wrong)[:4]:
            alone = ~wrong
            alone[at] = True
            assert compare(actual[alone], expected[alone], **limits).wrong == 1


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_every_narrow_value_against_its_neighbours(name):
    dtype = DTYPES[name]
    bits = np.arange(2**16).astype(f"u{dtype.itemsize}")
    for atol, rtol in [(1e-5, 1e-3), (1e-5, 1.6e-2), (0, 0.25), (1, 1)]:
        for step in (1, 2, 3):
            for actual, expected in [(bits + step, bits), (bits, bits + step)]:
                with np.errstate(all="ignore"):
                    a, e = actual.view(dtype).astype(float), expected.view(dtype).astype(float)
                    wrong = ~np.isclose(a, e, rtol, atol)
                limits = {"atol": atol, "rtol": rtol, "equal_nan": False}
                found = compare(actual.view(dtype), expected.view(dtype), **limits)
                assert found.wrong == wrong.sum()


def test_mixed_dtypes(route):
    rng = np.random.default_rng(1)
    for first in DTYPES.values():
        for second in DTYPES.values():
            actual = awkward_pair(rng, first)[0][:70]
            with np.errstate(all="ignore"):
                source = actual.astype(float) if is_float(first) or is_float(second) else actual
                expected = source.astype(second)
            wrong = oracle(actual, expected, 0, 0)
            assert identical(actual, expected) == (not wrong.any())
            assert identical(actual[~wrong], expected[~wrong])
            difference = compare(expected, actual, atol=1)
            assert (difference.wrong if difference else 0) == oracle(expected, actual, 1, 0).sum()


@pytest.mark.parametrize(
    ("actual", "expected", "limits", "passes"),
    [
        (np.int64(2**53 + 1), np.int64(2**53), {}, False),
        (np.int64(2**53 + 1), np.float64(2**53), {}, False),
        (np.int64(2**62 + 1), np.int64(2**62), {"atol": 1}, True),
        (np.int64(-1), np.uint64(2**64 - 1), {}, False),
        (np.int64(-(2**63)), np.int64(2**63 - 1), {"atol": 2.0**63}, False),
        (np.int8(-128), np.int8(127), {"atol": 1}, False),
        (np.float64(1), np.float64(-1e-30), {"atol": 1}, False),
        (np.float64(1.7e308), np.float64(-1.7e308), {"rtol": 1.5}, False),
        (np.float64(1.7e308), np.float64(-1.7e308), {"rtol": 2}, True),
        (np.float32(3e38), np.float32(-3e38), {"rtol": 1.5}, False),
        (np.float32(0.1), np.float32(0), {"atol": 0.1}, False),
        (np.float64(13), np.float64(10), {"rtol": 0.3}, True),
        (np.float64(1), np.float64(np.inf), {"atol": np.inf, "rtol": 1}, False),
        (np.float64(1e308), np.float64(-1e308), {"atol": np.inf}, True),
        (np.float16(65504), np.float16(np.inf), {"atol": 1, "rtol": 1}, False),
        (np.float16(-0.0), np.float16(0), {}, True),
    ],
)
def test_edges(actual, expected, limits, passes):
    for shape in [(), (5000,)]:
        pair = np.full(shape, actual), np.full(shape, expected)
        assert (compare(*pair, **limits) is None) == passes


LAYOUTS = [
    lambda x: x,
    np.asfortranarray,
    lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    lambda x: np.concatenate([x, x], axis=-1)[..., : x.shape[-1]],
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    lambda x: x.astype(x.dtype.newbyteorder(">")),
]


@pytest.mark.parametrize("shape", [(700,), (37, 70), (300, 2), (20, 3, 9), (3, 5, 2, 4, 3)])
def test_layouts_give_the_same_report(shape, route):
    rng = np.random.default_rng(2)
    for dtype, share in [("float32", 0.9), ("float16", 0.02), ("float16", 1), ("int32", 0.3)]:
        expected = (rng.standard_normal(shape) * 50).astype(dtype)
        wrong = rng.random(shape) < share
        actual = (expected + wrong * rng.uniform(2, 9, shape)).astype(dtype)
        with np.errstate(all="ignore"):
            relative = np.abs((actual.astype(float) - expected) / expected)[wrong].max()
        for first, second in zip(LAYOUTS, rng.permutation(LAYOUTS), strict=True):
            pair = first(actual), second(expected)
            for difference in (compare(*pair, atol=0.5), describe(*pair, wrong)):
                check_statistics(difference, actual, expected, wrong)
                assert difference.max_rel == pytest.approx(relative, rel=1e-6)


@pytest.mark.parametrize("shape", [(1024, 600), (70, 3, 4099), (100_000, 3)])
@pytest.mark.parametrize("name", ["float64", "float16", "uint8"])
def test_large_arrays_in_different_layouts(name, shape):
    rng = np.random.default_rng(5)
    expected = rng.integers(0, 100, shape).astype(name)
    actual = expected + (wrong := rng.random(shape) < 1e-4)
    for first, second in [(0, 1), (1, 0), (3, 3)]:
        assert identical(LAYOUTS[first](expected), LAYOUTS[second](expected))
        pair = LAYOUTS[first](actual), LAYOUTS[second](expected)
        assert not identical(*pair)
        check_statistics(compare(*pair), actual, expected, wrong)


def test_a_large_report():
    rng = np.random.default_rng(3)
    expected = rng.uniform(1, 2, (3, 500, 300)).astype("float32")
    actual = expected + np.where(rng.random(expected.shape) < 0.25, 2**-10, 2**-20).astype("f4")
    actual[2, 499, 7:10] = [50, np.nan, 70]
    difference = compare(actual, expected, name="y")
    check_statistics(difference, actual, expected, np.ones(actual.shape, bool))
    assert [element.index[2] for element in difference.worst[:3]] == [8, 9, 7]
    assert difference.ulp_histogram[13] / actual.size == pytest.approx(0.25, abs=0.06)
    assert difference.ulp_histogram[3] / actual.size == pytest.approx(0.75, abs=0.06)
    before = repr(difference)
    actual[:] = 0
    assert repr(difference) == before


FAULTS = {
    "junk": lambda e, rng: rng.standard_normal(e.shape),
    "a factor": lambda e, rng: e * 1.1,
    "zeros": lambda e, rng: e * 0,
    "a tenth": lambda e, rng: e + (rng.random(e.shape) < 0.1),
    "about the limit": lambda e, rng: e + rng.standard_normal(e.shape) * 2e-3,
    "half NaN": lambda e, rng: np.where(rng.random(e.shape) < 0.5, np.nan, e + rng.random(e.shape)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16"])
def test_crowded_blocks_keep_every_record(name, fault):
    rng = np.random.default_rng(4)
    expected = rng.standard_normal((3, 401, 257)).astype(DTYPES[name])
    e = expected.astype(float)
    actual = FAULTS[fault](e, rng).astype(expected.dtype)
    errors = np.abs(actual.astype(float) - e)
    wrong = ~(errors <= 2**-10 + 2**-12 * np.abs(e))
    difference = compare(actual, expected, atol=2**-10, rtol=2**-12)
    check_statistics(difference, actual, expected, wrong)
    finite = wrong & np.isfinite(errors)
    with np.errstate(all="ignore"):
        assert difference.max_rel == pytest.approx((errors / np.abs(e))[finite].max(), rel=1e-6)
    if not difference.non_finite:
        shown = [errors[element.index] for element in difference.worst]
        assert shown == pytest.approx(np.sort(errors[wrong])[:-6:-1], rel=1e-6)


@pytest.mark.parametrize("flush", [False, True])
def test_every_finite_float16_is_widened_exactly(flush):
    halves = np.arange(2**16, dtype="u2").view("float16")
    halves = halves[np.isfinite(halves)]
    singles = halves.astype("float32")
    torch.set_flush_denormal(flush)
    try:
        assert compare(halves, singles) is None
        assert compare(halves, np.zeros_like(singles)).wrong == halves.size - 2
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("step", [2, 3, 4, 8, -2])
@pytest.mark.parametrize("name", ["float16", "float8_e5m2"])
def test_the_gaps_of_stepped_arrays_do_not_count(name, step):
    expected = np.ones((3, 2000), DTYPES[name])
    actual = np.full((3, 2000 * abs(step)), np.nan, expected.dtype)[:, ::step]
    actual[:] = 1
    assert compare(actual, expected) is None
    actual[0, 0] = actual[1, 999] = actual[1, -1] = 2
    assert compare(actual, expected).wrong == 3


def test_empty_and_broadcast_arrays():
    empty = np.zeros((3, 0))
    assert identical(empty, empty.astype("float32"))
    assert compare(empty, empty) is None
    assert largest_errors(empty, empty) == (0, 0)
    assert ulp_errors(empty, empty).shape == (3, 0)
    ones = np.broadcast_to(np.float16(1), (100, 100))
    assert identical(ones, np.ones((100, 100)))
    assert compare(ones, np.broadcast_to(np.arange(100, dtype="f2"), (100, 100))).wrong == 9900


def test_shapes_must_be_equal():
    assert not identical(np.ones((2, 3)), np.ones((3, 2)))
    with pytest.raises(UsageError, match="shape"):
        compare(np.ones((2, 3)), np.ones((3, 2)))


def test_a_mask_may_blame_equal_values(route):
    zeros = np.zeros(300, "float32")
    difference = describe(zeros, zeros, np.ones(300, bool))
    assert (difference.wrong, difference.max_abs, difference.max_rel) == (300, 0, 0)


@pytest.mark.parametrize("name", FLOATS)
def test_ulps_count_steps(name):
    dtype = DTYPES[name]
    expected = np.array([0, 1, -3], dtype)
    actual = (expected.view(f"u{dtype.itemsize}") + 1).view(dtype)
    assert ulp_errors(actual, expected).tolist() == [1, 1, 1]
    assert ulp_errors(actual, expected.astype(float)).tolist() == [1, 1, 1]


def test_errors_of_values_that_are_not_finite():
    actual = np.array([np.nan, np.inf, np.nan, 1.5], "float16")
    expected = np.array([np.nan, np.inf, 0, 1])
    assert ulp_errors(actual, expected).tolist() == [0, 0, np.inf, 512]
    assert largest_errors(actual, expected) == (0.5, 512)
    assert largest_errors(np.tile(actual, 2000), np.tile(expected, 2000)) == (0.5, 512)


def test_callers_on_several_threads_share_no_buffer():
    expected, counts = np.zeros(2**18, "float32"), {}

    def work(count):
        actual = (np.arange(2**18) < count).astype("float32")
        counts[count] = {compare(actual, expected).wrong for _ in range(8)}

    threads = [threading.Thread(target=work, args=[n]) for n in (1, 9000, 150_000, 2**18)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == {n: {n} for n in (1, 9000, 150_000, 2**18)}


@pytest.mark.parametrize("shape", [(2048, 2048), (4,) * 11])
@pytest.mark.parametrize(
    ("dtype", "value"), [("float32", 3), ("float32", 1), ("float16", np.nan), ("int64", 2**60)]
)
def test_memory_is_bounded(dtype, value, shape, monkeypatch):
    monkeypatch.setattr(scratch, "_idle", [])
    monkeypatch.setattr(blocks, "_cores", lambda: 64)
    actual = np.full(2**23, value, dtype)[::2].reshape(shape).T
    expected = np.zeros(shape, dtype)
    tracemalloc.start()
    compare(actual, expected, atol=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 2**20
