"""Every bundled CUDA kernel launches Triton kernels, and they compile for sm_90."""

import contextlib
from importlib import import_module

import pytest

import arena
from arena import catalogue, discovery, places, registry
from arena.domain import LeftOut
from arena.engine.expectation import Expectation
from arena.engine.launch import Launch
from arena.gradients.checks import gradient_subject
from arena.places.simulator import compiling
from arena.probes.probe import Probe

OPERATORS = sorted(
    {
        op
        for module in discovery.kernel_modules()
        for op, place in module.offers or ()
        if place == "cuda"
    }
)


def points_of(op):
    for name in (op, op.removesuffix("_grad")):
        if any(module.name == f"arena.cases.{name}" for module in discovery.modules("arena.cases")):
            cases = catalogue.cases_in(import_module(f"arena.cases.{name}"))
            return name, (point for case in cases for point in case.all_points())
    pytest.fail(f"{op} has no case")


def launch_once(op, kernel, dtype):
    name, points = points_of(op)
    for point in points:
        subject = arena.Arena(point, "cuda-sim", dtype=dtype).subject(kernel)
        subject = subject if name == op else gradient_subject(subject, kernel)
        with contextlib.suppress(LeftOut):
            launch = Launch(Expectation(subject, subject.trial(Probe(declared=True)))).fill()
            launch.check_requirements()
            return launch.call()


@pytest.mark.parametrize("op", OPERATORS)
def test_it_compiles(op):
    kernels = [k for k in registry.kernels_of(op, places.find("cuda-sim")) if k.bundled]
    assert kernels
    for kernel in kernels:
        stated = next(points_of(op)[1]).settings().dtypes or ("float32", "bfloat16")
        offered = [name for name in stated if kernel.offers(name)]
        assert offered
        for dtype in [name for name in ("float32", "bfloat16") if name in offered] or offered[:1]:
            with compiling() as compiled:
                launch_once(op, kernel, dtype)
            assert compiled, f"{kernel.alias} launches no Triton kernel in {dtype}"
            assert all(".target sm_90" in binary.asm["ptx"] for binary in compiled)
