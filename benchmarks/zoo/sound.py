"""Correct kernels, which no checker may reject: PyTorch's, and honest variants in NumPy."""

import numpy as np
import operators as op
import torch
import torch.nn.functional as F
from operators import Subject, wide

FLOATS = ("float32", "float16", "bfloat16")
SUBJECTS: list[Subject] = []
_arrivals = np.random.default_rng(0)


def sound(operator, dtypes=FLOATS, name=None, compute=None):
    def register(kernel):
        for dtype in dtypes:
            SUBJECTS.append(
                Subject(name or kernel.__name__, operator, kernel, dtype, None, compute)
            )
        return kernel

    return register


def through_torch(function):
    def to_torch(x):
        if x.dtype.name == "bfloat16":
            return torch.from_numpy(wide(x)).bfloat16()
        return torch.from_numpy(np.array(x, order="C"))

    def kernel(*inputs):
        out = function(*map(to_torch, inputs))
        return (
            out.float().numpy().astype("bfloat16") if out.dtype == torch.bfloat16 else out.numpy()
        )

    return kernel


for _operator, _function in [
    (op.relu, torch.relu),
    (op.tanh, torch.tanh),
    (op.sigmoid, torch.sigmoid),
    (op.gelu, lambda x: F.gelu(x, approximate="tanh")),
    (op.softplus, F.softplus),
    (op.rint, torch.round),
    (op.add, torch.add),
    (op.divide, torch.div),
    (op.maximum, torch.maximum),
    (op.transpose, lambda x: x.T.contiguous()),
    (op.row_sum, lambda x: x.sum(1)),
    (op.column_mean, lambda x: x.mean(0)),
    (op.row_max, lambda x: x.amax(1)),
    (op.argmax, lambda x: x.argmax(1)),
    (op.cumsum, lambda x: x.cumsum(1)),
    (op.softmax, lambda x: x.softmax(1)),
    (op.layer_norm, lambda x: F.layer_norm(x, x.shape[1:])),
    (op.rms_norm, lambda x, w: F.rms_norm(x, x.shape[1:], w, 1e-6)),
    (op.matmul, torch.matmul),
]:
    sound(_operator, name=f"torch_{_operator.name}")(through_torch(_function))

sound(op.log_softmax, ["float32"], "torch_log_softmax")(through_torch(lambda x: x.log_softmax(1)))
sound(op.maximum, ["int64"], "torch_maximum")(through_torch(torch.maximum))
sound(op.scatter_add, ["float32"], "torch_index_add")(
    through_torch(lambda x, i, u: x.index_add(0, i, u))
)
sound(op.tanh_grad, ["float32"], "torch_tanh_grad")(
    through_torch(lambda y, dy: torch.ops.aten.tanh_backward(dy, y))
)


@sound(op.row_sum)
def sum_left_to_right(x):
    return np.cumsum(np.pad(wide(x), [(0, 0), (1, 0)]), axis=1)[:, -1].astype(x.dtype)


@sound(op.column_mean)
def mean_times_reciprocal(x):
    return (wide(x).sum(axis=0) * (1 / np.float32(len(x)))).astype(x.dtype)


@sound(op.cumsum)
def cumsum_left_to_right(x):
    return np.cumsum(wide(x), axis=1).astype(x.dtype)


@sound(op.softmax)
def softmax_in_base_two(x):
    e = np.exp2((wide(x) - wide(x).max(axis=1, keepdims=True)) * np.float32(np.log2(np.e)))
    return (e * (1 / e.sum(axis=1, keepdims=True))).astype(x.dtype)


@sound(op.gelu)
def gelu_as_sigmoid(x):
    w = wide(x)
    return (w / (1 + np.exp(-1.5957691216057308 * (w + 0.044715 * w * w * w)))).astype(x.dtype)


@sound(op.matmul)
def matmul_split_k(a, b, *, out):
    parts = [wide(a[:, k::4]) @ wide(b[k::4]) for k in range(4)]
    out[...] = ((parts[0] + parts[1]) + (parts[2] + parts[3])).astype(a.dtype)


@sound(op.row_sum)
def sum_in_arrival_order(x):
    """Like atomic adds: the last bits differ from one launch to the next."""
    return wide(x)[:, _arrivals.permutation(x.shape[1])].sum(axis=1).astype(x.dtype)


@sound(op.attention)
def attention_online(q, k, v):
    scores = wide(q) @ wide(k).T * np.float32(0.25)
    top, total, out = scores[:, :64].max(axis=1, keepdims=True), 0, 0
    for j in range(0, len(k), 64):
        new_top = np.maximum(top, scores[:, j : j + 64].max(axis=1, keepdims=True))
        shift = np.where(np.isneginf(new_top), 0, new_top)
        p, carry = np.exp(scores[:, j : j + 64] - shift), np.exp(top - shift)
        total = total * carry + p.sum(axis=1, keepdims=True)
        out, top = out * carry + p @ wide(v[j : j + 64]), new_top
    return (out / total).astype(q.dtype)


@sound(op.rms_norm, ["bfloat16"], compute="bfloat16")
def rms_norm_narrows_before_weight(x, weight):
    w = wide(x)
    return (w / np.sqrt((w * w).mean(axis=1, keepdims=True) + 1e-6)).astype(x.dtype) * weight


@sound(op.attention, ["bfloat16"], compute="bfloat16")
def attention_narrows_probabilities(q, k, v):
    p = op.softmax.baseline(wide(q) @ wide(k).T * np.float32(0.25)).astype(q.dtype)
    return (wide(p) @ wide(v)).astype(q.dtype)


@sound(op.matmul, ["float32"], compute="tf32")
def matmul_in_tf32(a, b):
    a, b = ((wide(m).view(np.uint32) >> 13 << 13).view(np.float32) for m in (a, b))
    return a @ b
