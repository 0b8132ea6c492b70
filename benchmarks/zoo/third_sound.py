"""The third set of correct kernels: those of three libraries, and honest variants in NumPy."""

import jax
import numpy as np
import third_operators as op
import torch
import torch.nn.functional as F
from fresh_sound_libraries import BRAIN, HALF, SINGLE, through_jax, through_onnx
from fresh_tools import FLOATS
from operators import Subject, wide
from sound import through_torch
from torch.optim.adam import adam as torch_adam

SUBJECTS: list[Subject] = []


def add(name, operator, dtypes, kernel):
    SUBJECTS.extend(Subject(name, operator, kernel, d) for d in dtypes)


def sound(operator, dtypes):
    return lambda kernel: add(kernel.__name__, operator, dtypes, kernel)


def in_float32(function):
    return lambda *inputs: function(*(x.float() for x in inputs)).to(inputs[0].dtype)


def causal_conv(x, weight):
    return F.conv1d(F.pad(x, (3, 0)), weight[:, None], groups=len(weight))


def scatter_mean(x, segment):
    index = segment[:, None].expand_as(x)
    out = x.new_zeros(op.SEGMENTS, x.shape[1])
    return out.scatter_reduce(0, index, x, "mean", include_self=False)


def cached_attention(q, k, v):
    visible = torch.ones(len(q), len(k), dtype=torch.bool).tril(len(k) - len(q))
    return F.scaled_dot_product_attention(q, k, v, visible)


def quantise_rows(x):
    scale = x.float().abs().amax(1, keepdim=True).clamp(min=2**-23) / torch.tensor([127.0])
    return (x.float() / scale).round().to(torch.int8)


def binary_cross_entropy(logits, target):
    return F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(1)


def adam(p, grad, m, v):
    p, m, v = p.clone(), m.clone(), v.clone()
    settings = {"beta1": 0.9, "beta2": 0.999, "lr": 0.01, "eps": 1e-8, "weight_decay": 0}
    steps = [torch.tensor(9.0)]
    torch_adam([p], [grad], [m], [v], [], steps, amsgrad=False, maximize=False, **settings)
    return torch.stack([p, m, v])


def clipped_sgd(p, grad):
    return p.add(grad * (1 / (grad.square().sum().sqrt() + 1e-6)).clamp(max=1), alpha=-0.125)


for _operator, _dtypes, _function in [
    (op.valid_conv, BRAIN, F.conv2d),
    (op.strided_conv, HALF, in_float32(lambda x, w, b: F.conv1d(x, w, b, stride=2))),
    (op.depthwise_conv, SINGLE, lambda x, w: F.conv2d(x, w[:, None], groups=len(w))),
    (op.causal_conv, BRAIN, in_float32(causal_conv)),
    (op.halving_max_pool, FLOATS, lambda x: F.max_pool2d(x, 2)),
    (op.adaptive_pool, HALF, in_float32(lambda x: F.adaptive_avg_pool1d(x, 5))),
    (op.take_rows, ("bfloat16", "int64"), lambda x, i: x.index_select(0, i)),
    (op.put_in_rows, ("float16", "int64"), lambda x, i, v: x.scatter(1, i, v)),
    (op.scatter_mean, SINGLE, scatter_mean),
    (op.top_values, HALF, lambda x: x.topk(3).values),
    (op.top_indices, ("bfloat16",), lambda x: x.argsort(descending=True, stable=True)[:, :2]),
    (op.biased_attention, HALF, in_float32(F.scaled_dot_product_attention)),
    (op.cached_attention, BRAIN, in_float32(cached_attention)),
    (op.quantise_rows, FLOATS, quantise_rows),
    (op.huber, BRAIN, in_float32(lambda x, t: F.huber_loss(x, t, reduction="none"))),
    (op.binary_cross_entropy, HALF, in_float32(binary_cross_entropy)),
    (op.batch_norm, SINGLE, lambda x, g: F.batch_norm(x, None, None, g, training=True)),
    (
        op.geglu,
        HALF,
        in_float32(lambda x: x.tensor_split(2, 1)[0] * F.gelu(x.tensor_split(2, 1)[1])),
    ),
    (op.adam, BRAIN, in_float32(adam)),
    (op.clipped_sgd, HALF, in_float32(clipped_sgd)),
]:
    add(f"torch_{_operator.name}", _operator, _dtypes, through_torch(_function))

for _operator, _function in [
    (op.valid_conv, lambda x, w: jax.lax.conv(x[None], w, (1, 1), "VALID")[0]),
    (op.biased_attention, lambda q, k, v, b: jax.nn.softmax(q @ k.mT * 0.25 + b) @ v),
]:
    add(f"jax_{_operator.name}", _operator, SINGLE, through_jax(_function))

for _operator, _signature, _body in [
    (
        op.valid_conv,
        "(float[?,?,?] x, float[?,?,3,3] w) => (float[?,?,?] y) <int64[1] first = {0}>",
        "a = Unsqueeze(x, first) b = Conv(a, w) y = Squeeze(b, first)",
    ),
    (
        op.strided_conv,
        "(float[?,?] x, float[?,?,3] w, float[?] c) => (float[?,?] y) <int64[1] first = {0}>",
        "a = Unsqueeze(x, first) b = Conv<strides=[2]>(a, w, c) y = Squeeze(b, first)",
    ),
    (op.take_rows, "(float[?,?] x, int64[?] i) => (float[?,?] y)", "y = Gather(x, i)"),
    (
        op.put_in_rows,
        "(float[?,?] x, int64[?,1] i, float[?,1] v) => (float[?,?] y)",
        "y = ScatterElements<axis=1>(x, i, v)",
    ),
    (op.top_indices, "(float[?,?] x) => (int64[?,2] y) <int64[1] k = {2}>", "v, y = TopK(x, k)"),
    (op.quantise_tensor, "(float[?,?] x) => (uint8[?,?] y)", "y, s, z = DynamicQuantizeLinear(x)"),
]:
    add(f"onnx_{_operator.name}", _operator, SINGLE, through_onnx(_signature, _body))


@sound(op.depthwise_conv, ("float16", "bfloat16"))
def depthwise_over_windows(x, weight, *, out):
    windows = np.lib.stride_tricks.sliding_window_view(wide(x), (3, 3), axis=(1, 2))
    out[...] = np.einsum("chwij,cij->chw", windows, wide(weight))


@sound(op.causal_conv, ("float16",))
def causal_conv_newest_tap_first(x, weight):
    w, taps = wide(x), wide(weight)
    y = w * taps[:, 3:]
    for lag in (1, 2, 3):
        y[..., lag:] += w[..., :-lag] * taps[:, 3 - lag, None]
    return y.astype(x.dtype)


@sound(op.scatter_mean, ("float16", "bfloat16"))
def scatter_mean_from_the_end(x, segment):
    totals = np.zeros((op.SEGMENTS, x.shape[1]), np.float32)
    np.add.at(totals, segment[::-1], wide(x)[::-1])
    counts = np.bincount(segment, minlength=op.SEGMENTS).clip(1)
    return (totals * (1 / wide(counts))[:, None]).astype(x.dtype)


@sound(op.window_attention, FLOATS)
def window_attention_over_the_band(q, k, v):
    seen = np.arange(len(q))[:, None] - np.arange(op.WINDOW)
    scores = np.einsum("nd,nwd->nw", wide(q) / 4, wide(k)[seen.clip(0)])
    scores[seen < 0] = -np.inf
    return np.einsum("nw,nwd->nd", op.weights_of(scores), wide(v)[seen.clip(0)]).astype(q.dtype)


@sound(op.padded_attention, HALF)
def padded_attention_with_masked_loads(q, k, v, last):
    live = np.arange(k.shape[1]) <= last[:, None]
    scores = np.where(live, np.einsum("bd,bnd->bn", wide(q), wide(k)) / 4, -np.inf)
    values = np.where(live[..., None], wide(v), 0)
    return (op.weights_of(scores)[:, None] @ values)[:, 0].astype(q.dtype)


@sound(op.quantise_tensor, ("float16", "bfloat16"))
def quantise_tensor_clamps_before_rounding(x):
    w = wide(x)
    low = w.min(initial=0)
    scale = (w.max(initial=0) - low) / np.float32(255)
    zero = np.rint(-low / scale)
    return (np.rint((w / scale).clip(-zero, 255 - zero)) + zero).astype(np.uint8)


@sound(op.fake_quantise, FLOATS)
def fake_quantise_clamps_first(x, zero):
    low = -wide(zero)[:, None] / 16
    return (np.rint(wide(x).clip(low, low + 255 / 16) * 16) / 16).astype(x.dtype)


@sound(op.pack_int4, ("int8",))
def pack_by_arithmetic(q):
    digits = q.astype(np.int32) % 16
    return (digits[:, ::2] + 16 * digits[:, 1::2]).astype(np.uint8)


@sound(op.unpack_int4, FLOATS)
def unpack_by_table(scale, packed, *, out):
    levels, scales = np.arange(-8, 8, dtype=np.float32), wide(scale).repeat(4, axis=1)
    out[:, ::2], out[:, 1::2] = levels[packed & 15] * scales, levels[packed >> 4] * scales


@sound(op.batch_norm, ("float16", "bfloat16"))
def batch_norm_by_channel_rows(x, gamma):
    rows = wide(x.swapaxes(0, 1)).reshape(x.shape[1], -1)
    mean, gain = rows.mean(1), wide(gamma) * (rows.var(1) + np.float32(1e-5)) ** -0.5
    return ((wide(x) - mean[:, None]) * gain[:, None]).astype(x.dtype)
