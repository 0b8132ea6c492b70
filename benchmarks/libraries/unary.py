"""Activations and special functions."""

import jax
import jax.numpy as jnp
import jax.scipy.special as jsp
import numpy as np
import torch
import torch.nn.functional as F
from scipy import special
from subjects import FLOATS, NUMBERS, Operator, like


def unary(name, baseline, in_torch, in_jax, onnx=None, dtypes=FLOATS):
    nodes = onnx if onnx is None or "=" in onnx.split("<")[0] else f"out = {onnx}(x)"
    return Operator(name, {"x": "n"}, baseline, in_torch, in_jax, nodes, dtypes)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(0, x)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu_tanh(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


OPERATORS = [
    unary("exp", np.exp, torch.exp, jnp.exp, "Exp"),
    unary("exp2", np.exp2, torch.exp2, jnp.exp2),
    unary("expm1", np.expm1, torch.expm1, jnp.expm1),
    unary("log", np.log, torch.log, jnp.log, "Log"),
    unary("log2", np.log2, torch.log2, jnp.log2),
    unary("log1p", np.log1p, torch.log1p, jnp.log1p),
    unary("sqrt", np.sqrt, torch.sqrt, jnp.sqrt, "Sqrt"),
    unary("rsqrt", lambda x: 1 / np.sqrt(x), torch.rsqrt, jax.lax.rsqrt),
    unary("cbrt", np.cbrt, None, jnp.cbrt),
    unary("reciprocal", lambda x: 1 / x, torch.reciprocal, jnp.reciprocal, "Reciprocal"),
    unary("sin", np.sin, torch.sin, jnp.sin, "Sin"),
    unary("cos", np.cos, torch.cos, jnp.cos, "Cos"),
    unary("tan", np.tan, torch.tan, jnp.tan, "Tan"),
    unary("asin", np.arcsin, torch.asin, jnp.arcsin, "Asin"),
    unary("acos", np.arccos, torch.acos, jnp.arccos, "Acos"),
    unary("atan", np.arctan, torch.atan, jnp.arctan, "Atan"),
    unary("sinh", np.sinh, torch.sinh, jnp.sinh, "Sinh"),
    unary("cosh", np.cosh, torch.cosh, jnp.cosh, "Cosh"),
    unary("tanh", np.tanh, torch.tanh, jnp.tanh, "Tanh"),
    unary("asinh", np.arcsinh, torch.asinh, jnp.arcsinh, "Asinh"),
    unary("acosh", np.arccosh, torch.acosh, jnp.arccosh, "Acosh"),
    unary("atanh", np.arctanh, torch.atanh, jnp.arctanh, "Atanh"),
    unary("sinc", np.sinc, torch.sinc, jnp.sinc),
    unary("erf", special.erf, torch.erf, jsp.erf, "Erf"),
    unary("erfc", special.erfc, torch.erfc, jsp.erfc),
    unary("erfinv", special.erfinv, torch.erfinv, jsp.erfinv),
    unary("lgamma", special.gammaln, torch.lgamma, jsp.gammaln),
    unary("digamma", special.digamma, torch.digamma, jsp.digamma),
    unary("i0", special.i0, torch.i0, jsp.i0),
    unary("ndtr", special.ndtr, torch.special.ndtr, jsp.ndtr),
    unary("logit", lambda x: np.log(x / (1 - x)), torch.logit, jsp.logit),
    unary("round", np.round, torch.round, jnp.round, "Round"),
    unary("sign", np.sign, torch.sign, jnp.sign, "Sign", NUMBERS),
    unary("relu", lambda x: np.maximum(x, 0), F.relu, jax.nn.relu, "Relu", NUMBERS),
    unary(
        "relu6",
        lambda x: np.clip(x, 0, 6),
        F.relu6,
        jax.nn.relu6,
        f"{like('low', 0.0)}{like('high', 6.0)} out = Clip(x, low, high)",
    ),
    unary(
        "leaky_relu",
        lambda x: np.where(x > 0, x, 0.01 * x),
        F.leaky_relu,
        jax.nn.leaky_relu,
        "LeakyRelu",
    ),
    unary("sigmoid", sigmoid, torch.sigmoid, jax.nn.sigmoid, "Sigmoid"),
    unary("log_sigmoid", lambda x: -softplus(-x), F.logsigmoid, jax.nn.log_sigmoid),
    unary("silu", lambda x: x * sigmoid(x), F.silu, jax.nn.silu, "s = Sigmoid(x) out = Mul(x, s)"),
    unary("softplus", softplus, F.softplus, jax.nn.softplus, "Softplus"),
    unary("softsign", lambda x: x / (1 + abs(x)), F.softsign, jax.nn.soft_sign, "Softsign"),
    unary("mish", lambda x: x * np.tanh(softplus(x)), F.mish, jax.nn.mish, "Mish"),
    unary("elu", elu, F.elu, jax.nn.elu, "Elu"),
    unary(
        "selu",
        lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
        F.selu,
        jax.nn.selu,
        "Selu",
    ),
    unary(
        "gelu",
        lambda x: 0.5 * x * (1 + special.erf(x / np.sqrt(2))),
        F.gelu,
        lambda x: jax.nn.gelu(x, approximate=False),
        "Gelu",
    ),
    unary(
        "gelu_tanh",
        gelu_tanh,
        lambda x: F.gelu(x, approximate="tanh"),
        jax.nn.gelu,
        'Gelu<approximate="tanh">',
    ),
    unary(
        "hardsigmoid",
        lambda x: np.clip(x / 6 + 0.5, 0, 1),
        F.hardsigmoid,
        jax.nn.hard_sigmoid,
        "HardSigmoid<alpha=0.16666667>",
    ),
    unary(
        "hardswish",
        lambda x: x * np.clip(x + 3, 0, 6) / 6,
        F.hardswish,
        jax.nn.hard_swish,
        "HardSwish",
    ),
    unary(
        "softshrink", lambda x: x - np.clip(x, -0.5, 0.5), F.softshrink, None, "Shrink<bias=0.5>"
    ),
]
