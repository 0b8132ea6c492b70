"""Elementwise operators of several tensors, losses and quantisation."""

import jax.numpy as jnp
import jax.scipy.special as jsp
import numpy as np
import torch
import torch.nn.functional as F
from scipy import special
from subjects import FLOATS, NUMBERS, Operator

import arena
from arena import Input

PAIR = {"x": "n", "y": "n"}
SCALE = Input("m", range=(2**-10, 4))


def binary(name, baseline, in_torch, in_jax, onnx=None, dtypes=FLOATS):
    return Operator(name, PAIR, baseline, in_torch, in_jax, onnx and f"out = {onnx}(x, y)", dtypes)


def dividing(function):
    def baseline(x, y):
        if x.dtype.kind == "i":  # both trap
            arena.assume(np.all(y != 0) and not np.any((x == np.iinfo(x.dtype).min) & (y == -1)))
        return function(x, y)

    return baseline


def huber(x, y):
    gap = abs(x - y)
    return np.where(gap < 1, 0.5 * gap**2, gap - 0.5)


def cross_entropy(x, target):
    shifted = x - x.max(1, keepdims=True)
    return np.log(np.exp(shifted).sum(1)) - shifted[np.arange(len(x)), target]


def quantise(x, scale):
    return np.clip(np.rint(x / scale[:, None]), -128, 127).astype(np.int8)


def unreduced(loss):
    return lambda *inputs: loss(*inputs, reduction="none")


OPERATORS = [
    binary("add", np.add, torch.add, jnp.add, "Add", NUMBERS),
    binary("multiply", np.multiply, torch.mul, jnp.multiply, "Mul", NUMBERS),
    binary("divide", np.divide, torch.div, jnp.divide, "Div"),
    binary("maximum", np.maximum, torch.maximum, jnp.maximum, "Max", NUMBERS),
    binary("power", np.power, torch.pow, jnp.power, "Pow"),
    binary("remainder", dividing(np.remainder), torch.remainder, jnp.remainder, None, NUMBERS),
    binary("fmod", dividing(np.fmod), torch.fmod, jnp.fmod, "Mod<fmod=1>", NUMBERS),
    binary(
        "floor_divide",
        dividing(np.floor_divide),
        torch.floor_divide,
        jnp.floor_divide,
        None,
        NUMBERS,
    ),
    binary("logaddexp", np.logaddexp, torch.logaddexp, jnp.logaddexp),
    binary("hypot", np.hypot, torch.hypot, jnp.hypot),
    binary("atan2", np.arctan2, torch.atan2, jnp.arctan2),
    binary("xlogy", special.xlogy, torch.xlogy, jsp.xlogy),
    binary(
        "prelu",
        lambda x, y: np.where(x > 0, x, x * y),
        lambda x, y: F.prelu(x[None], y)[0],
        None,
        "PRelu",
    ),
    binary("mse_loss", lambda x, y: np.mean((x - y) ** 2), F.mse_loss, None),
    binary("huber_loss", huber, unreduced(F.huber_loss), None),
    Operator("lerp", PAIR | {"w": "n"}, lambda x, y, w: x + w * (y - x), torch.lerp),
    Operator("addcmul", PAIR | {"w": "n"}, lambda x, y, w: x + y * w, torch.addcmul),
    Operator(
        "ldexp",
        {"x": "n", "k": Input("n", dtype="int32", range=(-200, 200))},
        np.ldexp,
        torch.ldexp,
        jnp.ldexp,
    ),
    Operator(
        "bce_with_logits",
        {"x": "n", "y": Input("n", range=(0, 1))},
        lambda x, y: np.maximum(x, 0) - x * y + np.log1p(np.exp(-abs(x))),
        unreduced(F.binary_cross_entropy_with_logits),
    ),
    Operator(
        "cross_entropy",
        {"x": "m n", "target": Input("m", index_of="n")},
        cross_entropy,
        unreduced(F.cross_entropy),
        onnx='out = SoftmaxCrossEntropyLoss<reduction="none">(x, target)',
    ),
    Operator(
        "quantise",
        {"x": "m n", "scale": SCALE},
        quantise,
        lambda x, scale: torch.quantize_per_channel(
            x, scale, torch.zeros(len(x), dtype=torch.int64), 0, torch.qint8
        ).int_repr(),
        onnx="m = Shape(scale) zero = ConstantOfShape<value=int8[1] {0}>(m) "
        "out = QuantizeLinear<axis=0>(x, scale, zero)",
        dtypes=("float32",),
    ),
    Operator(
        "dequantise",
        {"q": Input("m n", dtype="int8"), "scale": SCALE, "zero": Input("m", dtype="int8")},
        lambda q, scale, zero: (q.astype(np.int32) - zero[:, None]) * scale[:, None],
        onnx="out = DequantizeLinear<axis=0>(q, scale, zero)",
        dtypes=("float32", "float16"),
    ),
]
