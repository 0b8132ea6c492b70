import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from kernels_for_tests import failure_of

import arena
from arena import arrays, places
from arena.dtypes import DTYPES
from arena.engine.buffer import Buffer
from arena.probes import layouts

QUICK = {"inputs": {"x": "m n"}, "effort": "quick"}


@pytest.mark.parametrize("kind", ["numpy", "torch", "jax"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_survives_the_round_trip(kind, dtype):
    original = np.arange(6).reshape(2, 3).astype(dtype).T
    converted = arrays.from_numpy(original, kind)
    back = arrays.to_numpy(converted)
    assert arrays.kind_of(converted) == kind
    assert (back.dtype, back.tobytes()) == (original.dtype, original.tobytes())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e5m2])
def test_a_tensor_shares_its_memory_and_strides(dtype):
    tensor = torch.ones(4, 6).to(dtype).requires_grad_()[1:, ::2]
    array = arrays.to_numpy(tensor)
    assert array.ctypes.data == tensor.data_ptr()
    assert array.strides == (6 * array.itemsize, 2 * array.itemsize)


@pytest.mark.parametrize("layout", [*layouts.STRIDED, *layouts.REPEATED])
def test_a_bound_tensor_is_the_buffer_itself(layout):
    buffer = Buffer((2, 3, 5), DTYPES["bfloat16"], layout)
    tensor = places.find("cpu").bind(buffer, "torch")
    assert arrays.to_numpy(tensor).__array_interface__ == buffer.view.__array_interface__


def test_nothing_heavy_is_imported_to_find_a_place_or_convert_an_array():
    script = (
        "import sys; from arena import places, arrays\n"
        "[places.find(name) for name in [*places.names(), 'cuda:1']]\n"
        "assert 'numpy' not in sys.modules\n"
        "places.find('cuda-sim').missing(); arrays.to_numpy([1.0])\n"
        "assert not {'torch', 'triton', 'jax', 'cupy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_torch_kernel_meets_strides_and_guard_bands():
    def overruns(x, *, out):
        torch.neg(x, out=out)
        out.as_strided((1,), (1,), out.storage_offset() - 1).zero_()

    def assumes_dense(x):
        return -x.as_strided(x.shape, (x.shape[1], 1))

    arena.check(lambda x, *, out: torch.neg(x, out=out), np.negative, arrays="torch", **QUICK)
    assert failure_of(overruns, np.negative, arrays="torch", **QUICK).kind == "stray write"
    assert failure_of(assumes_dense, np.negative, arrays="torch", **QUICK)


def test_autograd_state_does_not_reach_the_next_call():
    def gradient(x):
        (x.requires_grad_() * 3).sum().backward()
        return x.grad

    arena.check(gradient, lambda x: np.full_like(x, 3), arrays="torch", **QUICK)


def test_a_reversed_array_reaches_torch_as_a_copy():
    arena.check(torch.neg, np.negative, inputs={"x": np.arange(5.0)[::-1]}, arrays="torch")


@pytest.mark.parametrize("dtype", ["float64", "int64", "bfloat16"])
def test_a_jitted_function_gets_its_dtype_on_few_shapes(dtype):
    traced = []

    @jax.jit
    def negate(x):
        traced.append(x.dtype)
        return -x

    arena.check(negate, np.negative, inputs={"x": "m n"}, arrays="jax", dtypes=[dtype])
    assert set(traced) == {DTYPES[dtype]} and len(traced) <= 10
    assert not jax.config.jax_enable_x64


def test_indices_do_not_make_jax_compute_in_float64():
    inputs = {"x": "n", "i": arena.Input("k", index_of="n")}
    arena.check(
        jax.jit(lambda x, i: x[i] + jnp.zeros(i.shape)),
        lambda x, i: x[i] + 0,
        inputs=inputs,
        arrays="jax",
        effort="quick",
    )


def test_a_compiled_torch_function_never_falls_back_to_the_plain_one():
    graphs = []

    def backend(graph, examples):
        graphs.append(graph)
        return graph if len(graphs) < 4 else lambda *inputs: [y + 1 for y in graph(*inputs)]

    compiled = torch.compile(lambda x: -x, backend=backend, dynamic=False)
    with torch._dynamo.config.patch(recompile_limit=2):
        assert failure_of(compiled, np.negative, arrays="torch", **QUICK).kind == "values"


@pytest.mark.parametrize(
    ("kernel", "options", "message"),
    [
        (np.negative, {"place": "cuda-sim", "arrays": "numpy"}, "cannot take numpy arrays"),
        (np.negative, {"place": "cpu", "arrays": "cupy"}, "cannot take cupy arrays"),
        (lambda x, *, out: None, {"arrays": "jax"}, "immutable"),
        (np.negative, {"place": "cuda:x"}, "did you mean 'cuda'"),
        (np.negative, {"place": "cuda:99"}, "is missing: .*GPU"),
    ],
)
def test_mismatches_are_usage_errors(kernel, options, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.check(kernel, np.negative, **QUICK, **options)
