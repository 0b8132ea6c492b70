"""Kernels of torch and JAX pass on awkward data, and fail once they are slightly off."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from budget_checks import KINDS, budget_of, data, fails, softmax
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from arena.dtypes import narrow


def convolution(x, w, bias):
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, w) + bias[:, None, None]


def convolution_by_loops(x, w, bias):
    x = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    out = np.zeros((len(x), len(w), x.shape[2] - 2, x.shape[3] - 2))
    for n, o, i, j in np.ndindex(out.shape):
        out[n, o, i, j] = np.sum(x[n, :, i : i + 3, j : j + 3] * w[o]) + bias[o]
    return out


def causal_attention(q, k, v):
    mask = np.triu(np.full((len(q), len(k)), -np.inf), 1)
    return softmax(q @ k.T / np.sqrt(q.shape[1]) + mask) @ v


def layer_norm(x, w, b):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + b


def quantise(x):
    return np.clip(np.rint(x / 0.1) + 3, -128, 127)


ROWS = [(5, 70)]
CONVOLUTION = [(1, 5, 4, 4), (2, 5, 3, 3), (2,)]
# For each operator: the shapes, the baseline, then torch's kernel and JAX's.
OPERATORS = {
    "exp": (ROWS, np.exp, torch.exp, jnp.exp),
    "log": (ROWS, np.log, torch.log, jnp.log),
    "log1p": (ROWS, np.log1p, torch.log1p, jnp.log1p),
    "expm1": (ROWS, np.expm1, torch.expm1, jnp.expm1),
    "sin": (ROWS, np.sin, torch.sin, jnp.sin),
    "tan": (ROWS, np.tan, torch.tan, jnp.tan),
    "tanh": (ROWS, np.tanh, torch.tanh, jnp.tanh),
    "cosh": (ROWS, np.cosh, torch.cosh, jnp.cosh),
    "erf": (ROWS, special.erf, torch.erf, jax.lax.erf),
    "erfc": (ROWS, special.erfc, torch.erfc, jax.lax.erfc),
    "sigmoid": (ROWS, special.expit, torch.sigmoid, jax.nn.sigmoid),
    "rsqrt": (ROWS, lambda x: 1 / np.sqrt(x), torch.rsqrt, jax.lax.rsqrt),
    "sign": (ROWS, np.sign, None, jnp.sign),
    "floor": (ROWS, np.floor, torch.floor, jnp.floor),
    "relu": (ROWS, lambda x: np.maximum(x, 0), F.relu, jax.nn.relu),
    "silu": (ROWS, lambda x: x / (1 + np.exp(-x)), F.silu, jax.nn.silu),
    "elu": (ROWS, lambda x: np.where(x > 0, x, np.expm1(x)), F.elu, jax.nn.elu),
    "softplus": (ROWS, lambda x: np.logaddexp(x, 0), F.softplus, jax.nn.softplus),
    "hardswish": (ROWS, lambda x: x * np.clip(x + 3, 0, 6) / 6, F.hardswish, jax.nn.hard_swish),
    "gelu": (
        ROWS,
        lambda x: 0.5 * x * (1 + special.erf(x / math.sqrt(2))),
        F.gelu,
        lambda x: jax.nn.gelu(x, approximate=False),
    ),
    "quantise": (
        ROWS,
        quantise,
        lambda x: (x.mul(10).round() + 3).clamp(-128, 127),
        lambda x: jnp.clip(jnp.rint(x / 0.1) + 3, -128, 127),
    ),
    "divide": (ROWS * 2, np.divide, torch.div, jnp.divide),
    "power": (
        ROWS * 2,
        lambda x, y: abs(x) ** y,
        lambda x, y: abs(x) ** y,
        lambda x, y: abs(x) ** y,
    ),
    "remainder": (ROWS * 2, np.remainder, torch.remainder, jnp.remainder),
    "floor_divide": (ROWS * 2, np.floor_divide, torch.floor_divide, jnp.floor_divide),
    "arctan2": (ROWS * 2, np.arctan2, torch.atan2, jnp.arctan2),
    "hypot": (ROWS * 2, np.hypot, torch.hypot, jnp.hypot),
    "logaddexp": (ROWS * 2, np.logaddexp, torch.logaddexp, jnp.logaddexp),
    "mean": (ROWS, lambda x: x.mean(-1), lambda x: x.mean(-1), lambda x: x.mean(-1)),
    "var": (ROWS, lambda x: x.var(-1), lambda x: x.var(-1, False), lambda x: x.var(-1)),
    "std": (ROWS, lambda x: x.std(0), lambda x: x.std(0, False), lambda x: x.std(0)),
    "prod": (ROWS, lambda x: x.prod(0), lambda x: x.prod(0), lambda x: x.prod(0)),
    "cumprod": (ROWS, lambda x: x.cumprod(1), lambda x: x.cumprod(1), lambda x: x.cumprod(1)),
    "cumsum": (ROWS, lambda x: x.cumsum(1), lambda x: x.cumsum(1), lambda x: x.cumsum(1)),
    "norm": (ROWS, np.linalg.norm, torch.linalg.norm, jnp.linalg.norm),
    "sort": (ROWS, np.sort, lambda x: x.sort()[0], jnp.sort),
    "softmax": (ROWS, softmax, lambda x: x.softmax(-1), jax.nn.softmax),
    "log_softmax": (ROWS, lambda x: special.log_softmax(x, -1), lambda x: x.log_softmax(-1), None),
    "logsumexp": (
        ROWS,
        lambda x: special.logsumexp(x, -1),
        lambda x: x.logsumexp(-1),
        lambda x: jax.nn.logsumexp(x, -1),
    ),
    "top probabilities": (
        ROWS,
        lambda x: np.take_along_axis(softmax(x), np.argsort(-softmax(x))[:, :3], -1),
        lambda x: x.softmax(-1).topk(3)[0],
        lambda x: jax.lax.top_k(jax.nn.softmax(x), 3)[0],
    ),
    "layer norm": (
        [(5, 70), (70,), (70,)],
        layer_norm,
        lambda x, w, b: F.layer_norm(x, (70,), w, b),
        lambda x, w, b: jax.nn.standardize(x, variance=x.var(-1, keepdims=True)) * w + b,
    ),
    "linear": (
        [(5, 300), (7, 300), (7,)],
        lambda x, w, b: x @ w.T + b,
        F.linear,
        lambda x, w, b: x @ w.T + b,
    ),
    "average pooling": (
        [(2, 6, 6)],
        lambda x: x.reshape(2, 2, 3, 2, 3).mean((2, 4)),
        lambda x: F.avg_pool2d(x, 3),
        lambda x: (x / 9).reshape(2, 2, 3, 2, 3).sum((2, 4)),
    ),
    "convolution": (
        CONVOLUTION,
        convolution,
        lambda x, w, b: F.conv2d(x, w, b, padding=1),
        lambda x, w, b: jax.lax.conv(x, w, (1, 1), "SAME") + b[:, None, None],
    ),
    "convolution by loops": (
        CONVOLUTION,
        convolution_by_loops,
        lambda *x: F.conv2d(*x, padding=1),
        None,
    ),
    "attention": (
        [(20, 16)] * 3,
        causal_attention,
        lambda *x: F.scaled_dot_product_attention(*x, is_causal=True),
        lambda *x: jax.nn.dot_product_attention(*[a[:, None] for a in x], is_causal=True)[:, 0],
    ),
}
CASES = [
    (name, library)
    for name, (_, _, *kernels) in OPERATORS.items()
    for library, kernel in zip(("torch", "jax"), kernels, strict=True)
    if kernel
]


def run(name, library, inputs):
    """As a kernel does it: load, compute in float32 or better, and round once."""
    _, _, in_torch, in_jax = OPERATORS[name]
    dtype = inputs[0].dtype
    loaded = [x if dtype == np.float64 else x.astype(np.float32) for x in inputs]
    if library == "torch":
        return narrow(in_torch(*map(torch.from_numpy, loaded)).numpy(), dtype)
    with jax.enable_x64(dtype == np.float64):
        return narrow(np.asarray(in_jax(*map(jnp.asarray, loaded))), dtype)


def operands(name, kind, dtype, seed=0):
    shapes = OPERATORS[name][0]
    return [data(*s, kind=kind, dtype=dtype, seed=10 * seed + i) for i, s in enumerate(shapes)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "library"), CASES)
def test_a_library_kernel_passes_on_any_data(name, library):
    baseline = OPERATORS[name][1]
    for dtype in ("float32", "bfloat16", "float16", "float64"):
        # JAX would compile each kernel again, and torch's softplus returns x itself beyond 20.
        if dtype == "float64" and (library == "jax" or name == "softplus"):
            continue
        for kind in KINDS:
            inputs = operands(name, kind, dtype)
            assert not fails(budget_of(baseline, *inputs), run(name, library, inputs)), (
                dtype,
                kind,
            )
    inputs = operands(name, "normal", "float32")
    assert fails(budget_of(baseline, *inputs), run(name, library, inputs) * np.float32(1.0002))
