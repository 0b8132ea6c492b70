"""The comparator for GPUs against the host's. Its torch code also runs on CPU tensors."""

import numpy as np
import pytest
import torch
from awkward_values import TOLERANCES, awkward_pair

from arena import PrecisionError, assert_close
from arena.compare import compare, device
from arena.compare.tolerance import Tolerance
from arena.dtypes import DTYPES

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
PLACES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def on(where, array):
    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy()).to(where)
    return bits.view(getattr(torch, array.dtype.name))


@pytest.mark.parametrize("where", PLACES)
@pytest.mark.parametrize("name", DTYPES)
def test_it_reports_what_the_host_does(name, where, monkeypatch):
    for constant, value in [("CHUNK", 100), ("SMALL", 10), ("_FUSED_FROM", 0), ("_PART", 8)]:
        monkeypatch.setattr(device, constant, value)
    rng = np.random.default_rng(0)
    for turn, (atol, rtol) in enumerate(TOLERANCES):
        a, e = (x.reshape(20, 12) for x in awkward_pair(rng, DTYPES[name]))
        tolerance = Tolerance(atol, rtol, bool(turn % 2))
        theirs = compare(a.T, e.T, atol=atol, rtol=rtol, equal_nan=tolerance.equal_nan)
        ours = device.compare_on_device(on(where, a).T, on(where, e).T, tolerance, "")
        assert bool(ours) == bool(theirs)
        if theirs:
            assert_alike(ours, theirs)
            assert ours.ulp_histogram == theirs.ulp_histogram


@pytest.mark.parametrize("where", PLACES)
@pytest.mark.parametrize("share", [0, 1e-4, 0.2, 1])
@pytest.mark.parametrize("shape", [(150_001,), (300, 501), (7, 11, 43, 47), (40_000, 3)])
def test_crowds_and_strays_behind_the_screen(shape, share, where, monkeypatch):
    for constant, value in [("CHUNK", 2**16), ("_COPY_UP_TO", 500), ("_FUSED_FROM", 0)]:
        monkeypatch.setattr(device, constant, value)
    if where == "cpu":  # only a GPU compiles the real screen
        monkeypatch.setattr(device, "_fused_screen", lambda: unfused_screen)
        monkeypatch.setattr(device, "_can_fuse", lambda *_: True)
    rng = np.random.default_rng(2)
    e = rng.standard_normal(shape).astype("float32")
    a = e + (rng.random(shape) < share) * rng.uniform(1, 2, shape).astype("float32")
    a.flat[-1], e.flat[-1] = (1.5, 1) if share < 1 else (9, 1)  # a tie, which the screen suspects
    ours = device.compare_on_device(on(where, a), on(where, e), Tolerance(0.5, 0, False), "")
    theirs = compare(a, e, atol=0.5)
    assert bool(ours) == bool(theirs) == bool(share)
    if share:
        assert_alike(ours, theirs)
        assert ours.worst == theirs.worst
        assert sum(ours.ulp_histogram) == ours.wrong


@pytest.mark.parametrize(("tiny", "relative"), [(0, np.inf), (2.0**-100, 2.0**100)])
def test_an_overflow_hides_no_larger_relative_error(tiny, relative):
    a, e = np.full(9000, 2, "float32"), np.ones(9000, "float32")
    a[[5, 8000]], e[[5, 8000]] = [3e38, 1], [-3e38, tiny]
    on_device = device.compare_on_device(on("cpu", a), on("cpu", e), Tolerance(0, 0, False), "")
    assert compare(a, e).max_rel == on_device.max_rel == relative


def unfused_screen(a, e, atol, rtol):
    return (~((a == e) | ((a - e).abs() < atol + rtol * e.abs()))).to(a.dtype)


def assert_alike(ours, theirs):
    assert (ours.wrong, ours.non_finite, ours.map) == (theirs.wrong, theirs.non_finite, theirs.map)
    for field in ("max_abs", "max_rel", "max_ulp"):
        assert getattr(ours, field) == pytest.approx(getattr(theirs, field), rel=1e-4)


@needs_gpu
@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16"])
def test_the_fused_screen_clears_no_wrong_element(name, monkeypatch):
    monkeypatch.setattr(device, "_FUSED_FROM", 0)
    rng = np.random.default_rng(1)
    for atol, rtol in TOLERANCES:
        a, e = awkward_pair(rng, DTYPES[name])
        pair, tolerance = (on("cuda", a), on("cuda", e)), Tolerance(atol, rtol, False)
        scan = device._DeviceScan(*pair, tolerance)
        if scan.fused:
            cleared = (scan.suspects(*pair) == 0).cpu().numpy()
            assert cleared.any()
            assert compare(a[cleared], e[cleared], atol=atol, rtol=rtol, equal_nan=False) is None


@needs_gpu
@pytest.mark.parametrize("kind", ["torch", "cupy", "jax.numpy"])
def test_gpu_arrays_stay_there(kind, monkeypatch):
    library = pytest.importorskip(kind)
    expected = library.ones(2**22, device="cuda") if kind == "torch" else library.ones(2**22, "f4")
    if "cpu" in str(expected.device).lower():
        pytest.skip(f"{kind} has no GPU")
    monkeypatch.setattr("arena.compare.operands.on_host", None)
    assert_close(expected + 1e-6, expected)
    with pytest.raises(PrecisionError, match="4,194,304 of 4,194,304"):
        assert_close((expected * 2)[:: 1 if kind == "torch" else -1], expected)
    with pytest.raises(PrecisionError, match="device"):
        assert_close(expected, np.ones(2**22, "f4"))
