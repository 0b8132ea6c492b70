"""The operators of the third set, in NumPy idioms that the other two sets do not use."""

import math

import numpy as np
from fresh_operators import assume
from operators import operator

WINDOW = 8
SEGMENTS = 6


def assume_finite(*arrays):
    assume(all(np.isfinite(a).all() for a in arrays))


def weights_of(scores):
    p = np.exp(scores - np.max(scores, -1)[..., None])
    return p / np.sum(p, -1)[..., None]


@operator(x="c h+2 w+2", weight="o c 3 3")
def valid_conv(x, weight):
    h, w = x.shape[1] - 2, x.shape[2] - 2
    assume(h and w and weight.size)
    columns = np.stack([x[:, i : i + h, j : j + w] for i in range(3) for j in range(3)], axis=1)
    return np.tensordot(weight.reshape(*weight.shape[:2], 9), columns, axes=2)


@operator(x="c 2*w+1", weight="o c 3", bias="o")
def strided_conv(x, weight, bias):
    y = np.zeros((len(weight), x.shape[1] // 2))
    assume(y.size and len(x))
    for i in range(y.shape[1]):
        y[:, i] = (weight * x[:, 2 * i : 2 * i + 3]).sum(axis=(1, 2)) + bias
    return y


@operator(x="c h+2 w+2", weight="c 3 3")
def depthwise_conv(x, weight):
    h, w = x.shape[1] - 2, x.shape[2] - 2
    assume(h and w and len(x))
    return sum(
        x[:, i : i + h, j : j + w] * weight[:, i, j, None, None] for i, j in np.ndindex(3, 3)
    )


@operator(x="b c t", weight="c 4")
def causal_conv(x, weight):
    assume(x.size)
    assume_finite(weight)  # a kernel may skip the padding or multiply by it
    history = np.concatenate([np.zeros((*x.shape[:2], 3)), x], axis=2)
    y = np.zeros_like(x)
    for tap in range(4):
        y += weight[:, [tap]] * history[..., tap : tap + x.shape[2]]
    return y


@operator(x="c 2*h 2*w")
def halving_max_pool(x):
    assume(x.size)
    return np.maximum.reduce([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)])


@operator(x="c w+1")
def adaptive_pool(x):
    """The means of five bins, which may overlap."""
    assume(len(x))
    w = x.shape[1]
    bins = [x[:, math.floor(i * w / 5) : math.ceil((i + 1) * w / 5)] for i in range(5)]
    return np.column_stack([np.average(b, axis=1) for b in bins])


@operator(x="n d", index={"shape": "k", "index_of": "n", "dtype": "int64"})
def take_rows(x, index):
    return np.take(x, index, axis=0)


@operator(x="m n", index={"shape": "m 1", "index_of": "n", "dtype": "int64"}, value="m 1")
def put_in_rows(x, index, value):
    y = np.array(x)
    np.put_along_axis(y, index, value, axis=1)
    return y


@operator(x="k d", segment={"shape": "k", "dtype": "int64", "range": (0, SEGMENTS - 1)})
def scatter_mean(x, segment):
    """An empty segment gives zeros."""
    totals = np.array([x[segment == s].sum(0) for s in range(SEGMENTS)])
    counts = np.array([[np.count_nonzero(segment == s)] for s in range(SEGMENTS)])
    return np.divide(totals, counts, out=np.zeros_like(totals), where=counts > 0)


@operator(x="m n+3")
def top_values(x):
    """The largest three, largest first. A NaN is the largest of all."""
    best = np.take_along_axis(x, np.argpartition(x, -3, axis=1)[:, -3:], axis=1)
    return np.sort(best, axis=1)[:, ::-1]


@operator(x="m n+2")
def top_indices(x):
    """Where the largest two are. Of equal values, the earlier comes first."""
    assume(len(x) and not np.isnan(x).any())
    return np.argsort(-x, axis=1, kind="mergesort")[:, :2]


@operator(q="h m 16", k="h n+1 16", v="h n+1 16", bias="#h #m n+1")
def biased_attention(q, k, v, bias):
    assume(q.size)
    assume_finite(q, k, v, bias.max(axis=-1))
    return weights_of(q @ np.transpose(k, (0, 2, 1)) / 4.0 + bias) @ v


@operator(q="m 16", k="m+p 16", v="m+p 16")
def cached_attention(q, k, v):
    """Causal, after `p` cached positions that every query sees."""
    assume(q.size)
    assume_finite(q, k, v)
    mask = np.triu(np.full((len(q), len(k)), -np.inf), k=len(k) - len(q) + 1)
    return np.dot(weights_of(np.dot(q, k.T) * 16**-0.5 + mask), v)


@operator(q="n 16", k="n 16", v="n 16")
def window_attention(q, k, v):
    assume(q.size)
    assume_finite(q, k, v)
    age = np.subtract.outer(np.arange(len(q)), np.arange(len(q)))
    scores = np.tensordot(q, k, axes=(1, 1)) / 4
    scores[(age < 0) | (age >= WINDOW)] = float("-inf")
    return weights_of(scores) @ v


@operator(q="b 16", k="b n 16", v="b n 16", last={"shape": "b", "index_of": "n", "dtype": "int64"})
def padded_attention(q, k, v, last):
    """One query for each sequence. What lies after position `last` is padding, of any value."""
    assume(k.size)
    y = np.empty(q.shape)
    for b in range(len(q)):
        keys, values = k[b, : int(last[b]) + 1], v[b, : int(last[b]) + 1]
        assume_finite(q[b], keys, values)
        y[b] = weights_of(keys @ q[b] / 4) @ values
    return y


@operator(x="m n+1")
def quantise_rows(x):
    """Symmetric int8. The scale and the quotient are float32 by definition."""
    assume_finite(x)
    scale = np.maximum(np.abs(x).max(axis=1, keepdims=True), np.finfo(np.float32).eps) / 127
    return np.rint((x / scale.astype(np.float32)).astype(np.float32)).astype(np.int8)


@operator(x="m n")
def quantise_tensor(x):
    """Asymmetric uint8, over a range that includes zero. Every step is a float32."""
    assume(x.size)
    assume_finite(x)
    low, high = min(float(x.min()), 0.0), max(float(x.max()), 0.0)
    assume(1e-30 < high - low < 1e38)
    scale = np.float32(high - low) / np.float32(255)
    zero_point = round(float(np.float32(-low) / scale))
    return (np.around(x.astype(np.float32) / scale) + zero_point).clip(0, 255).astype(np.uint8)


@operator(x="m n", zero={"shape": "m", "dtype": "int32", "range": (0, 255)})
def fake_quantise(x, zero):
    """Through uint8 and back, in steps of 1/16."""
    assume(x.size and not np.isnan(x).any())
    q = np.round(x * 16) + zero[:, None]
    q[q < 0] = 0
    q[q > 255] = 255
    return (q - zero[:, None]) / 16


@operator(q={"shape": "m 2*n", "dtype": "int8", "range": (-8, 7)})
def pack_int4(q):
    nibbles = (q & 0xF).astype(np.uint8)
    return nibbles[:, ::2] | (nibbles[:, 1::2] << 4)


@operator(scale="m g", packed={"shape": "m 4*g", "dtype": "uint8"})
def unpack_int4(scale, packed):
    """Groups of eight values, low nibble first, with a zero point of 8."""
    nibbles = np.dstack([packed % 16, packed // 16]).reshape(len(packed), 2 * packed.shape[1])
    return (nibbles.astype(np.float32) - 8) * np.repeat(scale, 8, axis=1)


@operator(x="*dims", target="*dims")
def huber(x, target):
    gap = abs(x - target)
    return np.select([gap <= 1, gap > 1], [0.5 * gap**2, gap - 0.5], default=np.nan)


@operator(logits="m n", target={"shape": "m n", "range": (0.0, 1.0)})
def binary_cross_entropy(logits, target):
    assume(logits.size)
    assume_finite(logits)
    return np.mean((1 - target) * logits + np.logaddexp(0, -logits), axis=1)


@operator(x="n+2 c l", gamma="c")
def batch_norm(x, gamma):
    assume(x.size)
    assume_finite(x, gamma)
    centred = x - x.mean((0, 2))[None, :, None]
    deviation = np.sqrt(np.square(centred).mean((0, 2)) + 1e-5)
    return centred / deviation.reshape(1, -1, 1) * gamma.reshape(1, -1, 1)


@operator(x="m 2*n")
def geglu(x):
    assume_finite(x)
    value, gate = np.split(x, 2, axis=1)
    return value * (0.5 * gate * (1.0 + np.vectorize(math.erf, otypes=[float])(gate / 2**0.5)))


@operator(p="n", grad="n", m="n", v={"shape": "n", "range": (0.0, 100.0)})
def adam(p, grad, m, v):
    """The tenth step. The rows of the result are the new parameter and the new moments."""
    assume_finite(p, grad, m, v)
    assume(np.all(np.abs(grad) < 1e18))  # its square must be a float32
    m = 0.9 * m + 0.1 * grad
    v = 0.999 * v + 0.001 * np.power(grad, 2)
    step = (m / (1 - 0.9**10)) / (np.sqrt(v / (1 - 0.999**10)) + 1e-8)
    return np.vstack([p - 0.01 * step, m, v])


@operator(p="m n", grad="m n")
def clipped_sgd(p, grad):
    assume_finite(grad)
    norm = math.sqrt(float(np.sum(grad**2)))
    assume(norm < math.sqrt(np.finfo(np.float32).max) / 2)
    return p - 0.125 * (grad * min(1.0, 1.0 / (norm + 1e-6)))
