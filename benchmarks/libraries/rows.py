"""Reductions, scans, norms and orderings, each along one axis."""

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from scipy import special
from subjects import FLOATS, NUMBERS, Operator, ints

from arena import Input, Size

LAST = "last = Constant<value_int=1>() "
SCALED = {"x": "m n", "gain": "n", "bias": "n"}
CHANNELS = {"x": "b c n", "gain": "c", "bias": "c"}


def rows(name, baseline, in_torch, in_jax, onnx=None, dtypes=FLOATS, shortest=0):
    options = {"sizes": {"n": Size(min=shortest)}}
    return Operator(name, {"x": "m n"}, baseline, in_torch, in_jax, onnx, dtypes, options)


def along(function, axis=1, **keywords):
    return function and (lambda x: function(x, axis, **keywords))


def reduction(name, baseline, in_torch, in_jax, onnx=None, dtypes=FLOATS, axis=1):
    nodes = onnx and f"{ints('axes', axis)} out = {onnx}<keepdims=0>(x, axes)"
    return rows(name, *(along(f, axis) for f in (baseline, in_torch, in_jax)), nodes, dtypes)


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def standardise(x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


def instance_norm(x, gain, bias):
    return standardise(x) * gain[:, None] + bias[:, None]


def group_norm(x, gain, bias):
    groups = standardise(x.reshape(len(x), 2, -1))
    return groups.reshape(x.shape) * gain[:, None] + bias[:, None]


def batch_norm(x, gain, bias, mean, var):
    return (x - mean[:, None]) / np.sqrt(var[:, None] + 1e-5) * gain[:, None] + bias[:, None]


def length(x, axis=1):
    return np.sqrt((x * x).sum(axis))


OPERATORS = [
    reduction("sum", np.sum, torch.sum, jnp.sum, "ReduceSum", (*FLOATS, "int64")),
    reduction("column_sum", np.sum, torch.sum, jnp.sum, "ReduceSum", axis=0),
    reduction("mean", np.mean, torch.mean, jnp.mean, "ReduceMean"),
    reduction("prod", np.prod, torch.prod, jnp.prod, "ReduceProd"),
    reduction("max", np.max, torch.amax, jnp.max, "ReduceMax", NUMBERS),
    reduction("logsumexp", special.logsumexp, torch.logsumexp, jax.nn.logsumexp, "ReduceLogSumExp"),
    reduction(
        "l2_norm",
        length,
        lambda x, axis: x.norm(dim=axis),
        lambda x, axis: jnp.linalg.norm(x, axis=axis),
        "ReduceL2",
    ),
    reduction("var", np.var, lambda x, axis: x.var(axis, correction=0), jnp.var),
    reduction("std", np.std, lambda x, axis: x.std(axis, correction=0), jnp.std),
    reduction("median", np.median, lambda x, axis: x.quantile(0.5, axis), jnp.median),
    rows(
        "argmax",
        along(np.argmax),
        along(torch.argmax),
        along(jnp.argmax),
        "out = ArgMax<axis=1, keepdims=0>(x)",
        NUMBERS,
    ),
    rows(
        "cumsum",
        along(np.cumsum),
        along(torch.cumsum),
        along(jnp.cumsum),
        f"{LAST} out = CumSum(x, last)",
        (*FLOATS, "int64"),
    ),
    reduction("cumprod", np.cumprod, torch.cumprod, jnp.cumprod),
    reduction(
        "cummax", np.maximum.accumulate, lambda x, axis: x.cummax(axis).values, jax.lax.cummax
    ),
    reduction("logcumsumexp", np.logaddexp.accumulate, torch.logcumsumexp, jax.lax.cumlogsumexp),
    rows("softmax", softmax, along(torch.softmax), jax.nn.softmax, "out = Softmax(x)"),
    rows(
        "column_softmax",
        along(softmax, 0),
        along(torch.softmax, 0),
        along(jax.nn.softmax, 0),
        "out = Softmax<axis=0>(x)",
    ),
    rows(
        "log_softmax",
        log_softmax,
        along(torch.log_softmax),
        jax.nn.log_softmax,
        "out = LogSoftmax(x)",
    ),
    rows("normalize", lambda x: x / np.maximum(length(x), 1e-12)[:, None], F.normalize, None),
    rows("standardise", standardise, None, jax.nn.standardize),
    rows("sort", np.sort, lambda x: x.sort().values, jnp.sort, None, NUMBERS),
    rows(
        "argsort",
        lambda x: np.argsort(x, stable=True),
        lambda x: x.argsort(stable=True),
        jnp.argsort,
    ),
    rows(
        "top_k",
        lambda x: np.sort(x)[:, :-4:-1],
        lambda x: x.topk(3).values,
        lambda x: jax.lax.top_k(x, 3)[0],
        f"{ints('k', 3)} out, at = TopK(x, k)",
        shortest=3,
    ),
    Operator(
        "cosine_similarity",
        {"x": "m n", "y": "m n"},
        lambda x, y: (x * y).sum(1) / (np.maximum(length(x), 1e-8) * np.maximum(length(y), 1e-8)),
        F.cosine_similarity,
    ),
    Operator(
        "layer_norm",
        SCALED,
        lambda x, gain, bias: standardise(x) * gain + bias,
        lambda x, gain, bias: F.layer_norm(x, gain.shape, gain, bias),
        onnx="out = LayerNormalization(x, gain, bias)",
        options={"sizes": {"n": Size(min=1)}},
    ),
    Operator(
        "rms_norm",
        {"x": "m n", "gain": "n"},
        lambda x, gain: x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * gain,
        lambda x, gain: F.rms_norm(x, gain.shape, gain, 1e-5),
        onnx="out = RMSNormalization(x, gain)",
        options={"sizes": {"n": Size(min=1)}},
    ),
    Operator(
        "instance_norm",
        CHANNELS,
        instance_norm,
        lambda x, gain, bias: F.instance_norm(x, weight=gain, bias=bias),
        onnx="out = InstanceNormalization(x, gain, bias)",
        options={"sizes": {"n": Size(min=2), "c": Size(min=1)}},
    ),
    Operator(
        "group_norm",
        CHANNELS,
        group_norm,
        lambda x, gain, bias: F.group_norm(x, 2, gain, bias),
        options={"sizes": {"n": Size(min=2), "c": Size(min=2, multiple_of=2)}},
    ),
    Operator(
        "batch_norm",
        CHANNELS | {"mean": "c", "var": Input("c", range=(0, 1000))},
        batch_norm,
        lambda x, gain, bias, mean, var: F.batch_norm(x, mean, var, gain, bias),
        onnx="out = BatchNormalization(x, gain, bias, mean, var)",
        options={"sizes": {"c": Size(min=1)}},
    ),
]
