"""The operators of the second set. The baselines vary their NumPy idioms on purpose."""

import math

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view
from operators import operator


def assume(condition):
    import arena

    arena.assume(bool(condition))


@operator(x="c w", weight="o c 3")
def conv1d(x, weight):
    assume(x.size and weight.size)
    assume(np.isfinite(weight).all())  # a kernel may skip the padding or multiply by it
    width = x.shape[1]
    x = np.pad(x, ((0, 0), (1, 1)))
    out = np.zeros((len(weight), width))
    for tap in range(3):
        out += np.dot(weight[:, :, tap], x[:, tap : tap + width])
    return out


@operator(x="n c h w", weight="o c 3 3")
def conv2d(x, weight):
    """Stride 2, padding 1."""
    assume(x.size and weight.size)
    assume(np.isfinite(weight).all())  # a kernel may skip the padding or multiply by it
    x = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(x, (3, 3), axis=(2, 3))[:, :, ::2, ::2]
    return np.einsum("nchwij,ocij->nohw", windows, weight)


@operator(x="c h w")
def max_pool(x):
    """A 3 x 3 window, stride 2, padding 1."""
    assume(x.size)
    x = np.pad(x, [(0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    return sliding_window_view(x, (3, 3), axis=(1, 2))[:, ::2, ::2].max(axis=(-2, -1))


@operator(x="c h w")
def average_pool(x):
    """A 2 x 2 window, stride 2."""
    c, h, w = x.shape
    assume(c and h >= 2 and w >= 2)
    return x[:, : h // 2 * 2, : w // 2 * 2].reshape(c, h // 2, 2, w // 2, 2).mean(axis=(2, 4))


@operator(x="m n", index={"shape": "m k", "index_of": "n", "dtype": "int64"})
def gather(x, index):
    return np.take_along_axis(x, index, axis=1)


@operator(table="v d", ids={"shape": "b t", "index_of": "v", "dtype": "int64"})
def embedding(table, ids):
    return np.asarray(table)[ids]


@operator(values="k", segment={"shape": "k", "dtype": "int64", "range": (0, 7)})
def segment_sum(values, segment):
    return np.bincount(segment, weights=values, minlength=8).astype(np.float64)


@operator(x="m n")
def top_four(x):
    assume(x.shape[1] >= 4)
    return np.flip(np.sort(np.partition(x, -4, axis=1)[:, -4:], axis=1), axis=1)


@operator(x="m n")
def sort(x):
    out = x.copy()
    out.sort(axis=-1)
    return out


@operator(x="m n")
def argsort(x):
    return np.argsort(x, axis=-1, kind="stable")


@operator(q="h n 8", k="h n 8", v="h n 8")
def causal_attention(q, k, v):
    assume(q.size)
    n = q.shape[1]
    scores = np.matmul(q, k.swapaxes(-1, -2)) / math.sqrt(8)
    scores = np.where(np.tril(np.ones((n, n), dtype=bool)), scores, -np.inf)
    return np.einsum("hij,hjd->hid", scipy.special.softmax(scores, axis=-1), v)


@operator(q="m 16", k="n 16", v="n d", mask={"shape": "m n", "dtype": "bool"})
def masked_attention(q, k, v, mask):
    """A query that may see no key gives zeros."""
    assume(mask.size)
    scores = np.inner(q, k) / 4
    scores[~mask] = -np.inf
    blind = ~mask.any(axis=1)
    scores[blind] = 0
    scores -= np.amax(scores, axis=1)[:, None]
    np.exp(scores, out=scores)
    scores /= np.sum(scores, axis=1)[:, None]
    out = scores.dot(v)
    out[blind] = 0
    return out


@operator(x="m n", scale={"shape": "m", "range": (0.001, 4.0)})
def quantise(x, scale):
    """The quotient is a float32 by definition, so every result is decided."""
    assume(not np.isnan(x).any() and np.all(np.isfinite(scale) & (scale > 0)))
    steps = (x / scale[:, np.newaxis]).astype(np.float32)
    return np.clip(np.round(steps), -128, 127).astype(np.int8)


@operator(scale="m", q={"shape": "m n", "dtype": "int8"}, zero={"shape": "m", "dtype": "int8"})
def dequantise(scale, q, zero):
    return (q.astype(np.int32) - zero.reshape(-1, 1)) * np.expand_dims(scale, 1)


@operator(a="m k", b="k n")
def int8_matmul(a, b):
    exact = a.astype(np.int64) @ b.astype(np.int64)
    assume(np.all(np.abs(exact) < 2**31))
    return exact.astype(np.int32)


@operator(x="m n")
def logsumexp(x):
    assume(x.size)
    return scipy.special.logsumexp(x, axis=1)


@operator(x="m n")
def variance(x):
    assume(x.shape[1] > 1)
    return x.var(axis=1, ddof=1)


@operator(x="m n")
def l2_norm(x):
    return np.linalg.norm(x, axis=-1)


@operator(x="n 8 l", gamma="8", beta="8")
def group_norm(x, gamma, beta):
    """Two groups of four channels."""
    assume(x.size and np.isfinite(gamma).all())
    groups = x.reshape(len(x), 2, -1)
    out = groups - np.mean(groups, axis=2, keepdims=True)
    out *= (np.var(groups, axis=2, keepdims=True) + 1e-5) ** -0.5
    return out.reshape(x.shape) * gamma[:, None] + beta[:, None]


@operator(x="*dims")
def erf_gelu(x):
    return x * (1 + scipy.special.erf(x / np.sqrt(2))) / 2


@operator(x="*dims")
def silu(x):
    return np.multiply(x, scipy.special.expit(x))


@operator(x="h t 16", cos="t 8", sin="t 8")
def rope(x, cos, sin):
    out = np.empty_like(x)
    out[..., 0::2] = x[..., 0::2] * cos - x[..., 1::2] * sin
    out[..., 1::2] = x[..., 0::2] * sin + x[..., 1::2] * cos
    return out


@operator(logits="m n", target={"shape": "m", "index_of": "n", "dtype": "int64"})
def cross_entropy(logits, target):
    assume(logits.size)
    shifted = logits - np.max(logits, axis=1, keepdims=True)
    return np.log(np.add.reduce(np.exp(shifted), axis=1)) - shifted[np.arange(len(target)), target]


@operator(x="m n")
def cumprod(x):
    return x.cumprod(axis=1)


@operator(x="m", y="n")
def outer(x, y):
    return np.outer(x, y)


@operator(a="#b m k", b="#b k n")
def batched_matmul(a, b):
    return np.einsum("...ik,...kj->...ij", a, b, optimize=True)


@operator(x="c h w")
def bilinear(x):
    """Doubles height and width, with half-pixel centres."""
    assume(x.size and np.isfinite(x).all())
    for axis in (1, 2):
        n = x.shape[axis]
        position = np.clip((np.arange(2 * n) + 0.5) / 2 - 0.5, 0, n - 1)
        low = np.floor(position).astype(int)
        weight = (position - low).reshape((-1, 1) if axis == 1 else -1)
        x = x.take(low, axis) * (1 - weight) + x.take(np.minimum(low + 1, n - 1), axis) * weight
    return x


@operator(x="*dims")
def clip(x):
    return x.clip(-1, 6)


@operator(x="c h w")
def reflect_pad(x):
    assume(len(x) and min(x.shape[1:]) > 2)
    return np.pad(x, [(0, 0), (2, 2), (2, 2)], mode="reflect")


@operator(x="m a", y="m b")
def concatenate(x, y):
    return np.hstack([x, y])


@operator(x="m n", y="#m #n")
def floor_divide(x, y):
    assume(np.all(y != 0) and not np.any((x == np.iinfo(x.dtype).min) & (y == -1)))
    return x // y


@operator(decay={"shape": "t d", "range": (0.0, 1.0)}, x="t d")
def linear_scan(decay, x):
    assume(0 < len(x) <= 4096)
    state, states = np.zeros(x.shape[1]), []
    for kept, added in zip(decay, x, strict=True):
        state = kept * state + added
        states.append(state)
    return np.stack(states)
