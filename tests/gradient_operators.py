"""Operators for the gradient tests: a NumPy baseline, the same in torch, and the inputs."""

import numpy as np
import scipy.special
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view

from arena import Input


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def logsumexp(x):
    top = x.max(-1, keepdims=True)
    return (np.log(np.exp(x - top).sum(-1, keepdims=True)) + top)[..., 0]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def convolve(x, w):
    return np.einsum("cnk,ock->on", sliding_window_view(x, 3, -1), w)


X, ROWS = {"x": "n"}, {"x": "m n"}
BROADCAST = {"x": "#m #n", "y": "#m #n"}
INDEX = Input("k", index_of="m")

OPERATORS = {
    "relu": (lambda x: np.maximum(x, 0), torch.relu, X),
    "leaky_relu": (lambda x: np.where(x >= 0, x, 0.25 * x), lambda x: F.leaky_relu(x, 0.25), X),
    "abs": (np.abs, torch.abs, X),
    "clip": (lambda x: np.clip(x, -1, 1), F.hardtanh, X),
    "tanh": (np.tanh, torch.tanh, X),
    "sigmoid": (sigmoid, torch.sigmoid, X),
    "silu": (lambda x: x * sigmoid(x), F.silu, X),
    "elu": (lambda x: np.where(x > 0, x, np.exp(x) - 1), F.elu, X),
    "gelu": (lambda x: 0.5 * x * (1 + scipy.special.erf(x / np.sqrt(2))), F.gelu, X),
    "gelu_tanh": (
        lambda x: 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        lambda x: F.gelu(x, approximate="tanh"),
        X,
    ),
    "softplus": (lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))), F.softplus, X),
    "exp": (np.exp, torch.exp, X),
    "sqrt": (np.sqrt, torch.sqrt, {"x": Input("n", range=(0, np.inf))}),
    "add": (np.add, torch.add, BROADCAST),
    "multiply": (np.multiply, torch.mul, BROADCAST),
    "divide": (np.divide, torch.div, BROADCAST),
    "maximum": (np.maximum, torch.maximum, BROADCAST),
    "mean": (lambda x: x.mean(-1), lambda x: x.mean(-1), ROWS),
    "var": (lambda x: x.var(-1), lambda x: x.var(-1, correction=0), ROWS),
    "norm": (lambda x: np.linalg.norm(x, axis=-1), lambda x: x.norm(dim=-1), ROWS),
    "amax": (lambda x: x.max(-1), lambda x: x.amax(-1), ROWS),
    "max": (lambda x: x.max(-1), lambda x: x.max(-1).values, ROWS),
    "sort": (np.sort, lambda x: x.sort(descending=True).values.flip(-1), ROWS),
    "cumsum": (lambda x: x.cumsum(-1), lambda x: x.cumsum(-1), ROWS),
    "softmax": (softmax, lambda x: x.softmax(-1), ROWS),
    "log_softmax": (log_softmax, lambda x: x.log_softmax(-1), ROWS),
    "logsumexp": (logsumexp, lambda x: x.logsumexp(-1), ROWS),
    "cross_entropy": (
        lambda x, label: -log_softmax(x)[np.arange(len(x)), label],
        lambda x, label: F.cross_entropy(x, label, reduction="none"),
        {"x": "m n", "label": Input("m", index_of="n")},
    ),
    "layer_norm": (
        layer_norm,
        lambda x, weight, bias: F.layer_norm(x, x.shape[-1:], weight, bias),
        {"x": "m n", "weight": "n", "bias": "n"},
    ),
    "rms_norm": (
        lambda x, w: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w,
        lambda x, w: F.rms_norm(x, x.shape[-1:], w, 1e-6),
        {"x": "m n", "w": "n"},
    ),
    "matmul": (np.matmul, torch.matmul, {"a": "m k", "b": "k n"}),
    "embedding": (lambda x, i: x[i], lambda x, i: F.embedding(i, x), {"x": "m n", "i": INDEX}),
    "convolve": (convolve, F.conv1d, {"x": "2 n+2", "w": "3 2 3"}),
    "attention": (
        lambda q, k, v: softmax(q @ k.T / 4) @ v,
        lambda q, k, v: F.scaled_dot_product_attention(*(x[None, None] for x in (q, k, v)))[0, 0],
        {"q": "m 16", "k": "n 16", "v": "n 16"},
    ),
}


def backward_of(function):
    """torch's own backward kernel, as `backward(*inputs, upstream)`."""

    def backward(*tensors):
        inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in tensors[:-1]]
        floats = [x for x in inputs if x.requires_grad]
        with torch.enable_grad():
            return torch.autograd.grad(function(*inputs), floats, tensors[-1])

    return backward
