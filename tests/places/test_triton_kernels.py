"""Users' Triton kernels, right and wrong, on cuda-sim and on a GPU."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from kernels_for_tests import failure_of
from triton.runtime.autotuner import Autotuner

import arena
from arena.places.simulator import compiling

VECTOR = {"inputs": {"x": "n"}, "requires": "contiguous", "effort": "quick"}


def twice(x):
    return 2 * x


@triton.jit
def _twice(x, out, n, loaded, stored, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < loaded), at < stored)


def doubling(loaded=0, stored=0):
    def kernel(x, *, out):
        n = x.numel()
        _twice[(triton.cdiv(n, 256),)](x, out, n, n + loaded, n + stored, BLOCK=256)

    return kernel


def test_a_right_kernel_passes(place):
    report = arena.check(doubling(), twice, place=place, dtypes=["float32", "bfloat16"], **VECTOR)
    assert report.place == place


@pytest.mark.parametrize(
    ("kernel", "kind"), [(doubling(stored=1), "stray write"), (doubling(stored=-1), "unwritten")]
)
def test_guards_see_a_wrong_mask(place, kernel, kind):
    assert failure_of(kernel, twice, place=place, **VECTOR).kind == kind


def test_guards_see_a_read_past_the_end(place):
    @triton.jit
    def _total(x, out):
        tl.store(out, tl.sum(tl.load(x + tl.arange(0, 8))))

    def total(x, *, out):
        _total[(1,)](x, out)

    arena.check(total, np.sum, inputs={"x": np.ones(8, "f")}, place=place)
    assert (
        failure_of(total, np.sum, inputs={"x": np.ones(7, "f")}, place=place).kind == "stray read"
    )


def test_a_wild_write_is_a_verdict_in_the_simulator_and_no_crash():
    def overruns(x):
        out = torch.empty_like(x)
        _twice[(1,)](x, out, 0, len(x), 2**16, BLOCK=2**16)
        return out

    assert failure_of(overruns, twice, place="cuda-sim", **VECTOR).kind == "stray write"


def test_a_wrapper_written_for_a_gpu_runs_as_it_is(place):
    def kernel(x):
        assert x.is_cuda
        with torch.cuda.device(x.device):
            out = torch.empty(len(x), device="cuda")
            doubling()(x.cuda(), out=out)
            torch.cuda.synchronize()
        return out

    arena.check(kernel, twice, place=place, **VECTOR)


def test_the_simulator_leaves_nothing_changed():
    owners = [triton.JITFunction, Autotuner, tl, tl.core, tl.tensor, tl.dtype, torch.cuda]
    arena.check(doubling(), twice, inputs={"x": np.ones(3, "f")}, place="cuda-sim")
    before = [dict(vars(owner)) for owner in owners]
    with pytest.raises(arena.PrecisionError):
        arena.check(doubling(stored=None), twice, place="cuda-sim", **VECTOR)
    assert [dict(vars(owner)) for owner in owners] == before
    assert not torch.ones(1).is_cuda
    with compiling() as kernels:
        arena.check(doubling(), twice, inputs={"x": np.ones(3, "f")}, place="cuda-sim")
    assert "sm_90" in kernels[0].asm["ptx"]


def test_what_the_simulator_cannot_run_is_not_the_kernel_s_fault():
    @triton.jit
    def _assembly(x):
        tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [tl.load(x)], tl.float32, True, 1)

    with pytest.raises(arena.UsageError, match="cuda-sim cannot run inline assembly"):
        arena.check(lambda x: _assembly[(1,)](x), twice, place="cuda-sim", **VECTOR)


def tuned(*, returns, wrong_block=None):
    configs = [triton.Config({"BLOCK": block}) for block in (128, 8, 256, 512)]

    @triton.autotune(configs, key=["n"])
    @triton.heuristics({"SHORT": lambda arguments: arguments["BLOCK"] == wrong_block})
    @triton.jit(do_not_specialize=["n"])
    def _tuned(x, out, n, BLOCK: tl.constexpr, SHORT: tl.constexpr):
        tl.static_assert(BLOCK > 8)  # the autotuner passes over this one
        _twice(x, out, n, n, n - SHORT, BLOCK)

    def fills(x, *, out):
        _tuned[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, len(x))
        return out

    return (lambda x: fills(x, out=torch.empty_like(x))) if returns else fills


@pytest.mark.parametrize("returns", [False, True])
def test_each_autotune_configuration_is_checked_alone(place, returns):
    arena.check(tuned(returns=returns), twice, place=place, **VECTOR)
    found = failure_of(tuned(returns=returns, wrong_block=256), twice, place=place, **VECTOR)
    assert "configuration of _tuned: BLOCK=256" in found.message


def test_the_autotuner_does_not_repeat_an_in_place_kernel(place):
    @triton.autotune([triton.Config({"BLOCK": block}) for block in (128, 256)], key=["n"])
    @triton.jit
    def _in_place(x, n, BLOCK: tl.constexpr):
        _twice(x, x, n, n, n, BLOCK)

    def kernel(x):
        _in_place[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, len(x))

    inputs = {"x": arena.Input("n", inplace=True, contiguous=True)}
    arena.check(kernel, twice, inputs=inputs, place=place, effort="quick")


def test_tf32_must_be_declared(place):
    @triton.jit
    def _square(a, out):
        at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        tl.store(out + at, tl.dot(tl.load(a + at), tl.load(a + at)))

    def square(a, *, out):
        _square[(1,)](a, out)

    options = {"inputs": {"a": np.random.default_rng(0).random((32, 32), "f")}, "place": place}
    arena.check(square, lambda a: a @ a, compute="tf32", **options)
    assert failure_of(square, lambda a: a @ a, **options).kind == "values"


def test_the_backward_of_a_custom_function_gets_poisoned_memory_too(place):
    seen = []

    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return 2 * x

        @staticmethod
        def backward(context, upstream):
            seen.append(upstream.is_cuda and bool(torch.empty_like(upstream).isnan().all()))
            return 2 * upstream

    arena.check_grad(Twice, twice, inputs={"x": np.ones(3, "f")}, place=place)
    assert seen[0]
