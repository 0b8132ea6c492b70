import subprocess
from pathlib import Path

import pytest

import arena


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built, source = tmp_path_factory.mktemp("build") / "axpy.so", Path(__file__).with_name("axpy.c")
    subprocess.run(
        ["gcc", "-O2", "-march=native", "-shared", "-fPIC", source, "-o", built], check=True
    )
    return built


def check(library, symbol):
    kernel = arena.native(library, symbol, "float* x, float* y, float* out, x.size, float a")
    arena.check(kernel, lambda x, y, a: a * x + y, inputs={"x": "n", "y": "n"}, attrs={"a": 2.5})


def test_axpy(library):
    check(library, "axpy")


def test_a_missing_tail_fails(library):
    with pytest.raises(arena.PrecisionError, match="past the end"):
        check(library, "axpy_without_tail")
