"""What Triton's operations give on a GPU, and so must give on cuda-sim."""

import os
import subprocess
import sys

import numpy as np
import pytest
import triton
import triton.language as tl
from scipy import special
from triton.language.extra import libdevice
from triton.language.extra.libdevice import tanh
from triton.runtime import interpreter

from arena import places
from arena.dtypes import DTYPES
from arena.engine.buffer import Buffer
from arena.places.simulator import replay, shortcuts
from arena.places.simulator.launch import executing
from arena.places.simulator.values import tensor

NAN, INF = np.nan, np.inf
THREE = tl.constexpr(3)


@triton.jit
def _apply(x, y, out, scale, F: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(out + at, F(tl.load(x + at), tl.load(y + at), scale))


def launch(name, call, *operands):
    """Runs `call` on the operands as tensors, and gives the last of them afterwards."""
    place = places.find(name)
    buffers = [Buffer(x.shape, x.dtype, "dense") for x in operands]
    for buffer, values in zip(buffers, operands, strict=True):
        buffer.fill(0, values)
    tensors = [place.bind(buffer, "torch") for buffer in buffers]
    place.run(lambda: call(*tensors), buffers, "torch")
    return buffers[-1].view


def apply(place, function, x, y=None, dtype="float32", out=None, scale=0.1):
    x, y = (np.array(values).astype(dtype) for values in (x, x if y is None else y))
    result = np.zeros(len(x), out or dtype)
    return launch(
        place, lambda *tensors: _apply[(1,)](*tensors, scale, function, len(x)), x, y, result
    ).astype(float)


def same(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected).astype(float))


@triton.jit
def first(x, y, scale):
    return x


@pytest.mark.parametrize("narrow", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"])
def test_narrowing_rounds_to_nearest_even(place, narrow):
    x = np.random.default_rng(0).standard_normal(1024).astype(np.float32)
    x[:512] = np.ldexp(np.rint(x[:512] * 2 ** (np.arange(512) % 13)), -9) % 400  # many are ties
    x[:4] = NAN, 1e-3, 1e-40, -0.0
    same(apply(place, first, x, out=narrow), x.astype(narrow))


def test_float8_saturates_and_widens_exactly(place):
    same(apply(place, first, [1e9, -INF, 460, NAN], out="float8_e4m3fn"), [448, -448, 448, NAN])
    same(apply(place, first, [1e9, -INF], out="float8_e5m2"), [57344, -57344])
    every = np.arange(256, dtype=np.uint8).view(DTYPES["float8_e4m3fn"])
    same(apply(place, first, every, dtype="float8_e4m3fn", out="float32"), every)


def test_rounding_towards_zero_and_to_integers(place):
    @triton.jit
    def cut(x, y, scale):
        return x.to(tl.bfloat16, fp_downcast_rounding="rtz")

    same(apply(place, cut, [1.0078, -1.0078, 1.008, INF]), [1, -1, 1.0078125, INF])
    same(apply(place, first, [NAN, 3e9, -INF, -1.9], out="int32"), [0, 2**31 - 1, -(2**31), -1])
    same(apply(place, first, [257, -3], dtype="int32", out="bfloat16"), [256, -3])


def test_bfloat16_arithmetic(place):
    @triton.jit
    def mixed(x, y, scale):
        return tl.where(x < y, -(x * y), tl.abs(x + 1.5))

    x, y = np.random.default_rng(1).standard_normal((2, 64)).astype("bfloat16")
    expected = np.where(x < y, -(x * y), abs(x + np.array(1.5, "bfloat16")))
    same(apply(place, mixed, x, y, "bfloat16"), expected)


def test_a_float_argument_is_a_float32(place):
    @triton.jit
    def scaled(x, y, scale):
        return x * scale

    same(apply(place, scaled, [3, 7], dtype="float16", out="float32"), np.float32([3, 7]) * 0.1)
    same(apply(place, scaled, [1, 1], dtype="float64"), np.float32([0.1, 0.1]))


def test_nan_in_extremes(place):
    @triton.jit
    def larger(x, y, scale):
        return tl.maximum(x, y)

    @triton.jit
    def strictly_smaller(x, y, scale):
        return tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL)

    @triton.jit
    def clamped(x, y, scale):
        return tl.clamp(x, 0.5, 2.0)

    @triton.jit
    def spread(x, y, scale):
        return x.max(0) - tl.min(x, 0) + tl.zeros_like(y)

    x, y = [NAN, 1, NAN, 5], [2, NAN, NAN, 3]
    same(apply(place, larger, x, y), [2, 1, NAN, 5])
    same(apply(place, strictly_smaller, x, y), [NAN, NAN, NAN, 3])
    same(apply(place, clamped, x), [0.5, 1, 0.5, 2])
    same(apply(place, spread, x, dtype="bfloat16"), [4] * 4)
    same(apply(place, spread, [NAN] * 4), [NAN] * 4)


@triton.jit
def _product(a, b, out, PRECISION: tl.constexpr):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at).T, input_precision=PRECISION))


def product(place, a, b, precision=None):
    out = np.zeros((32, 32), np.int32 if a.dtype == np.int8 else np.float32)
    return launch(place, lambda *tensors: _product[(1,)](*tensors, precision), a, b, out)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "int8"])
def test_products_of_narrow_operands(place, dtype):
    a, b = np.random.default_rng(2).integers(-4, 5, (2, 32, 32))
    same(product(place, a.astype(dtype), b.astype(dtype)), a @ b.T)


def test_a_float32_product_is_cut_to_tf32_by_default(place):
    a, identity = np.full((32, 32), 1 + 2**-10 + 3 * 2**-12, np.float32), np.eye(32, dtype="f")
    same(product(place, a, identity), 1 + 2**-10)
    same(product(place, a, identity, "ieee"), a)


LIBRARY = {
    **{name: getattr(np, name) for name in ("tanh", "log1p", "expm1", "rint", "isnan", "cbrt")},
    **{"erf": special.erf, "erfc": special.erfc, "normcdf": special.ndtr, "atan": np.arctan},
    **{"lgamma": special.gammaln, "tgamma": special.gamma, "finitef": np.isfinite},
    **{"fast_expf": np.exp, "float2int_rn": np.rint, "round": lambda x: np.floor(x + 0.5)},
    "cospi": lambda x: np.cos(np.pi * x),
}


@triton.jit
def _call(x, out, NAME: tl.constexpr):
    at = tl.arange(0, 4)
    tl.store(out + at, getattr(libdevice, NAME)(tl.load(x + at)))


@pytest.mark.parametrize("name", LIBRARY)
def test_library_functions(name):
    x = np.float32([1e-6, 0.5, 2.5, 3.25])
    result = launch("cuda-sim", lambda *tensors: _call[(1,)](*tensors, name), x, x * 0)
    np.testing.assert_allclose(result, LIBRARY[name](x.astype(float)), rtol=2e-7, atol=1e-15)


def test_library_functions_by_any_import(place):
    @triton.jit
    def both(x, y, scale):
        return tanh(x) + libdevice.pow(x, y) + tl.erf(y) + tl.extra.cuda.libdevice.rint(y)

    x, y = np.array([-2, 0.5]), np.array([3, 2.5])
    expected = np.tanh(x) + x**y + special.erf(y) + np.rint(y)
    np.testing.assert_allclose(apply(place, both, x, y), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Logical operators")
def test_python_syntax_means_what_the_compiler_makes_of_it(place):
    @triton.jit
    def function(x, y, scale):
        total, weight = tl.zeros(x.shape, tl.int64), -7
        for i in range(THREE):
            total += i.to(tl.int64) + weight // 2  # rounds towards zero
        half: tl.constexpr = -7 // 2  # rounds down
        return tl.where(x > 0 and not y > 0, total + THREE * x, max(x.shape[0], half) * half)

    same(apply(place, function, [1, 1, 0, 2], [0, 1, 0, 0], "int32"), [-3, -16, -16, 0])


@triton.jit
def _affine(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


@triton.jit
def _branching_max(a, b):
    if a > b:
        b = a
    return b


def test_scans_sorts_and_custom_reductions(place):
    @triton.jit
    def recurrence(x, y, scale):
        return tl.associative_scan((x, y), 0, _affine)[1]

    @triton.jit
    def others(x, y, scale):
        peaks = tl.reduce(x, 0, _branching_max) * 100 + tl.argmax(x, 0) * 1000
        return tl.sort(x) * 10 + tl.cumsum(tl.flip(y, 0), 0, reverse=True) + peaks

    same(apply(place, recurrence, [2, 3, 1, 2], [1, 1, 5, 0]), [1, 4, 9, 18])
    same(apply(place, others, [2, 3, 1, 3], [1, 0, 0, 2]), [1313, 1321, 1331, 1331])


def test_random_numbers_are_philox(place):
    @triton.jit
    def draw(x, y, scale):
        return tl.randint(0, x)

    # The first word of Philox4x32-10 for a key and a counter of zero.
    assert apply(place, draw, [0, 1], dtype="int32", out="uint32")[0] == 0x6627E8D5


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int32"])
def test_masked_loads_and_atomic_adds(place, dtype):
    @triton.jit
    def count(x, out):
        at = tl.arange(0, 8)
        tl.atomic_add(out + at % 2, tl.load(x + at, at < 5) + tl.load(x + at, at < 0, 1), at < 7)

    x, out = np.arange(8).astype(dtype), np.zeros(2, dtype)
    same(launch(place, lambda *tensors: count[(2,)](*tensors), x, out).astype(float), [20, 14])


def test_atomic_exchanges(place):
    @triton.jit
    def exchange(x):
        tl.store(x + 1, tl.atomic_xchg(x, 1.5))
        tl.atomic_cas(x + 2, 3.0, 4.0)
        tl.atomic_max(x + 3, -2.0)

    same(launch(place, exchange[(1,)], np.float32([7, 0, 3, -5])), [1.5, 7, 4, -2])


@pytest.mark.skipif(not hasattr(interpreter, "BlockPointerHandle"), reason="Triton removed them")
def test_block_pointers(place):
    @triton.jit
    def shift(x, out):
        block = tl.make_block_ptr(x, (4,), (1,), (0,), (4,), (0,))
        values = tl.load(tl.advance(block, (1,)), boundary_check=(0,), padding_option="zero")
        tl.store(tl.make_block_ptr(out, (4,), (1,), (0,), (4,), (0,)), values)

    x = np.float32([1, 2, 3, 4])
    same(launch(place, shift[(2,)], x, x), [2, 3, 4, 0])


def test_tensor_descriptors(place):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def double(x, out):
        out.store([0, 0], x.load([0, 0]) * 2)

    def call(*tensors):
        double[(1,)](*(TensorDescriptor.from_tensor(t, [8, 16]) for t in tensors))

    x = np.arange(40, dtype=np.float32).reshape(5, 8)
    same(launch(place, call, x, x * 0), x * 2)


def test_triton_s_own_switch_changes_nothing():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "sim and (extremes or narrow)"]
    subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


def test_a_grid_has_limits(place):
    x = np.zeros(2, np.float32)
    with pytest.raises(RuntimeError):
        launch(place, lambda x: _apply[1, 65536](x, x, x, 0.0, first, 2), x)


def test_each_shortcut_agrees_with_triton():
    def operand(kind, values):
        if not isinstance(kind, str):
            return kind(values.flat[0] * 1.1)
        dtype = tl.dtype(kind)
        stored = {"int1": bool, "fp32": "float32"}.get(kind, kind)
        return tensor(values.astype(stored), dtype, values.shape)

    for rule in shortcuts._RULES:
        left = operand(rule[1], np.array([[-7], [2**31 - 1]]))
        right = operand(rule[2], np.array([3, -2, -7, 2**24 + 1]))
        with executing():
            quick, slow = (f(rule[0], left, right) for f in (shortcuts.binary, shortcuts.checked))
        assert quick.type == slow.type and quick.handle.data.dtype == slow.handle.data.dtype
        same(quick.handle.data, slow.handle.data)


def test_a_repeated_call_does_not_confuse_its_operands():
    a, b = (tensor(np.float16([value, value]), tl.float16, (2,)) for value in (2, 5))
    with executing():
        results = [replay.call(tl.fma, *operands) for operands in [(a, a, a), (a, b, b), (b, b, a)]]
    assert [result.handle.data[0] for result in results] == [6, 15, 27]
