"""What only a GPU can show."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from kernels_for_tests import failure_of

import arena
from arena import places
from arena.places import cuda as cuda_module
from arena.places.cuda import Cuda

QUICK = {"inputs": {"x": "m n"}, "effort": "quick"}
POINT = {"inputs": {"x": np.arange(1.0, 7.0, dtype="f")}, "place": "cuda"}


def on_torch_stream(stream, *, fork, join, returns):
    def fills(x, *, out=None):
        current, side = torch.cuda.current_stream(), stream()
        if fork == "wait":
            side.wait_stream(current)
        elif fork == "host":
            torch.cuda.synchronize()
        with torch.cuda.stream(side):
            out = torch.empty_like(x) if out is None else out
            torch.neg(x, out=out)
        if join == "wait":
            current.wait_stream(side)
        elif join == "host":
            side.synchronize()
        return out

    return (lambda x: fills(x)) if returns else fills


def on_cupy_stream(stream, *, fork, join, returns):
    import cupy

    def fills(x, *, out=None):
        current, side = cupy.cuda.get_current_stream(), stream()
        if fork == "wait":
            side.wait_event(current.record())
        elif fork == "host":
            current.synchronize()
        out = cupy.empty_like(x) if out is None else out
        with side:
            cupy.negative(x, out=out)
        if join == "wait":
            current.wait_event(side.record())
        elif join == "host":
            side.synchronize()
        return out

    return (lambda x: fills(x)) if returns else fills


@pytest.mark.parametrize("returns", [False, True])
@pytest.mark.parametrize("join", ["wait", "host", None])
@pytest.mark.parametrize("fork", ["wait", "host", None])
@pytest.mark.parametrize("side", ["new", "default"])
@pytest.mark.parametrize("arrays", ["torch", "cupy"])
def test_another_stream_must_be_forked_and_joined(cuda, arrays, side, fork, join, returns):
    if arrays == "torch":
        make, stream = on_torch_stream, torch.cuda.Stream()
        stream = stream if side == "new" else torch.cuda.default_stream()
    else:
        streams = pytest.importorskip("cupy").cuda.Stream
        make, stream = on_cupy_stream, streams(non_blocking=True) if side == "new" else streams.null
    kernel = make(lambda: stream, fork=fork, join=join, returns=returns)
    for _ in range(5):
        if fork and join:
            arena.check(kernel, np.negative, arrays=arrays, **POINT)
        else:
            assert failure_of(kernel, np.negative, arrays=arrays, **POINT).kind == "other stream"


def test_a_raw_launch_on_the_default_stream_fails(cuda):
    cupy = pytest.importorskip("cupy")
    source = (
        'extern "C" __global__ void f(float* x, float* y) { y[threadIdx.x] = -x[threadIdx.x]; }'
    )
    raw = cupy.RawKernel(source, "f")

    def launching_on(stream):
        return lambda x, *, out: raw.kernel((1,), (len(x),), (x, out), stream=stream)

    arena.check(launching_on(None), np.negative, arrays="cupy", **POINT)
    wrong = launching_on(cupy.cuda.Stream.null)
    assert failure_of(wrong, np.negative, arrays="cupy", **POINT).kind == "other stream"


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "int64"])
@pytest.mark.parametrize("arrays", ["torch", "cupy", "jax"])
def test_each_kind_of_array_is_on_the_gpu(cuda, arrays, dtype):
    pytest.importorskip(arrays)

    def negate(x):
        assert "cuda" in str(x.device).lower()
        return -x

    options = {"place": cuda, "arrays": arrays, "dtypes": [dtype], **QUICK}
    arena.check(negate, np.negative, **options)
    assert failure_of(abs, np.negative, **options).kind == "values"


def test_cupy_meets_guard_bands(cuda):
    cupy = pytest.importorskip("cupy")

    def overruns(x, *, out):
        cupy.ndarray(out.size + 1, out.dtype, out.data).fill(0)

    assert failure_of(overruns, np.zeros_like, arrays="cupy", **POINT).kind == "stray write"


def test_a_compiled_function(cuda):
    options = {"inputs": {"x": "n"}, "place": cuda, "effort": "quick"}
    arena.check(
        torch.compile(lambda x: torch.empty_like(x).copy_(x) * 3), lambda x: x * 3, **options
    )


def test_offsets_beyond_2_to_the_31(cuda):
    def wraps(x):
        rows = torch.arange(len(x), dtype=torch.int32, device=x.device) * x.stride(0)
        return -x if bool((rows >= 0).all()) else x

    options = {"place": "cuda:0", "dtypes": ["float16"], "huge_offsets": True, **QUICK}
    arena.check(torch.neg, np.negative, **options)
    assert failure_of(wraps, np.negative, **options).kind == "values"


def test_timing_counts_the_work_of_the_gpu(cuda):
    class Waits(arena.OpCase):
        inputs = {"X": "4"}

        def baseline(self, x):
            return x

    @arena.kernel("waits", place="cuda")
    def waits(x):
        torch.cuda._sleep(10**7)  # no GPU counts that far in a millisecond
        return x

    assert min(arena.Arena(Waits(), cuda).test_performance(warmup=1, repeats=3).times) > 1e-3
    assert places.find(cuda).device() == torch.cuda.get_device_name(Cuda(cuda).index)


STICKY = """
import numpy as np, pytest, torch, arena
from arena import places
point = {"inputs": {"x": "n"}, "place": "cuda"}
with pytest.raises(arena.PrecisionError, match="raised"):
    arena.check(lambda x: x[torch.full((1,), 2**20, device="cuda")], np.negative, **point)
assert places.find("cuda").is_broken()
with pytest.raises(arena.UsageError, match="earlier kernel"):
    arena.check(torch.neg, np.negative, **point)
"""


def test_a_sticky_error_fails_its_own_kernel_and_no_later_one(cuda):
    subprocess.run([sys.executable, "-c", STICKY], check=True)
    assert not places.find(cuda).is_broken()


def test_workers_are_dealt_the_gpus(monkeypatch):
    monkeypatch.setattr(cuda_module, "_gpus", lambda: 4)
    monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw6")
    assert (Cuda("cuda").index, Cuda("cuda:1").index) == (2, 1)
    assert Cuda("cuda:3").missing() is None
    assert Cuda("cuda:4").missing() == "there is no GPU 4, only 4 in all"
