import shutil
import subprocess

import numpy as np
import pytest
from kernels_for_tests import failure_of

import arena
from arena.errors import UnsupportedError

C = """
#include <stdint.h>
#define EACH for (int64_t i = 0; i < m; i++) for (int64_t j = 0; j < n; j++)
extern "C" {
void strided(float *x, float *out, int64_t *shape, int64_t *from, int64_t *to) {
    int64_t m = shape[0], n = shape[1];
    EACH out[i * to[0] + j * to[1]] = -x[i * from[0] + j * from[1]];
}
void ignores_a_stride(float *x, float *out, int64_t *shape, int64_t *from, int64_t *to) {
    int64_t m = shape[0], n = shape[1];
    EACH out[i * to[0] + j * to[1]] = -x[i * from[0] + j];
}
void pitched(float *out, float *x, int m, int n, int pitch) {
    EACH out[i * n + j] = -x[i * pitch + j];
}
void in_place(float *x, int64_t n, double a) { while (n--) x[n] *= a; }
void split(float *x, float *y, float *low, float *high, int64_t n) {
    while (n--) low[n] = x[n] - y[n], high[n] = x[n] + y[n];
}
int refuses(float *x, float *out) { return 7; }
}
void mangled() {}
"""
RUST = """
#[no_mangle]
pub unsafe extern "C" fn negate(x: *const f32, out: *mut f32, n: usize) {
    for i in 0..n { *out.add(i) = -*x.add(i); }
}
"""
MATRIX = {"inputs": {"x": "m n"}, "effort": "quick"}
STRIDED = "x, out, x.shape, x.strides, out.strides"


def build(folder, name, text, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    (folder / name).write_text(text)
    subprocess.run([*command, name, "-o", "kernels.so"], cwd=folder, check=True)
    return folder / "kernels.so"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("c"), "kernels.cc", C, "g++", "-shared", "-fPIC")


def test_strides_are_probed_where_the_function_takes_them(library):
    arena.check(arena.native(library, "strided", STRIDED), np.negative, **MATRIX)
    wrong = arena.native(library, "ignores_a_stride", STRIDED)
    assert failure_of(wrong, np.negative, **MATRIX)


def test_a_function_may_take_only_some_strides(library):
    arguments = "out, x, int x.shape[0], int x.shape[-1], int x.strides[0]"
    arena.check(arena.native(library, "pitched", arguments), np.negative, inputs={"x": "m n"})


def test_in_place_with_an_attribute(library):
    kernel = arena.native(library, "in_place", "x, x.size, double a")
    options = {"inputs": {"x": arena.Input("m n", inplace=True)}, "attrs": {"a": 3}}
    arena.check(kernel, lambda x, a: x * a, **options)
    assert failure_of(kernel, lambda x, a: x + a, **options).kind == "values"


def test_several_outputs_and_another_order_of_inputs(library):
    def baseline(y, x):
        return x - y, x + y

    arguments, options = "x, y, out0, out1, x.size", {"inputs": {"y": "n", "x": "n"}}
    arena.check(arena.native(library, "split", arguments, inputs="y, x"), baseline, **options)
    assert (
        failure_of(arena.native(library, "split", arguments), baseline, **options).kind == "values"
    )


def test_a_status_is_a_failure(library):
    kernel = arena.native(library, "refuses", "x, out", status=True)
    assert "status 7" in failure_of(kernel, np.negative, **MATRIX).message


def test_rust(tmp_path, monkeypatch):
    build(tmp_path, "kernels.rs", RUST, "rustc", "--crate-type=cdylib")
    monkeypatch.chdir(tmp_path)
    kernel = arena.native("kernels.so", "negate", "const float *x, float *out, size_t x.size")
    arena.check(kernel, np.negative, protect_pages=True, **MATRIX)
    with pytest.raises(UnsupportedError, match="cannot take float16"):
        arena.check(kernel, np.negative, dtypes=["float16"], **MATRIX)


@pytest.mark.parametrize(
    ("symbol", "arguments", "message"),
    [
        ("mangled", "x, out", 'extern "C"'),
        ("strided", "x, out, x.stride", "did you mean 'strides'"),
        ("strided", "x, out, flaot a", "did you mean 'float'"),
        ("strided", "x, out, y.size", "unknown tensor 'y'"),
        ("strided", "x, out, x.size + 1", "is not like"),
        ("strided", "x, out, float x", "duplicate"),
        ("strided", "x, out, x.shape[2]", "the shape is"),
        ("strided", "x, out, int8 x.size", "200 is no int8"),
        ("strided", "x, out0, out1", "takes 2 output"),
    ],
)
def test_mistakes_are_usage_errors(library, symbol, arguments, message):
    with pytest.raises(arena.UsageError, match=message):
        kernel = arena.native(library, symbol, arguments)
        arena.check(kernel, np.negative, inputs={"x": np.ones((2, 100), "f")})


def test_a_missing_library_is_a_usage_error(tmp_path):
    with pytest.raises(arena.UsageError, match="cannot load"):
        arena.native(tmp_path / "nothing.so", "f", "x")
