"""The operators of the fourth set, written blind. Its faults are model-written."""

import ml_dtypes
import numpy as np
from fresh_operators import assume
from operators import operator
from third_operators import assume_finite, weights_of

FREQUENCIES = (10000.0 ** (-np.arange(8) / 8)).astype(np.float32)
GROUPS = 4
CAP = 30.0
PENALTY = 1.25
FP8 = ml_dtypes.float8_e4m3fn
UNIT = (0.0, 1.0)


def indices(shape, into):
    return {"shape": shape, "index_of": into, "dtype": "int64"}


def rotate(x, angle):
    cos, sin = np.cos(angle)[:, None], np.sin(angle)[:, None]
    low, high = x[..., :8], x[..., 8:]
    return np.concatenate([low * cos - high * sin, high * cos + low * sin], axis=-1)


@operator(x="t h 16", position={"shape": "t", "dtype": "int64", "range": (0, 8191)})
def rope(x, position):
    assume(x.size)
    assume_finite(x)
    return rotate(x, position[:, None] * FREQUENCIES)


@operator(logits="m n", target=indices("m", "n"))
def token_loss(logits, target):
    """Cross entropy by row. A logit of -inf is a banned token."""
    assume(logits.size)
    top = logits.max(axis=1, keepdims=True)
    assume_finite(top)
    shifted = logits - top
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(target)), target]


@operator(log_q="m n", p={"shape": "m n", "range": UNIT})
def kl_divergence(log_q, p):
    assume(p.size)
    assume_finite(log_q)
    return (p * (np.log(np.where(p > 0, p, 1)) - log_q)).sum(axis=1)


@operator(x="m n")
def log_cumsum_exp(x):
    assume(x.size and (x < np.inf).all())
    return np.logaddexp.accumulate(x, axis=1)


@operator(x="m n")
def running_argmax(x):
    """The indices of cummax. Of equal values, the later wins."""
    assume(x.size and not np.isnan(x).any())
    records = np.where(x == np.maximum.accumulate(x, axis=1), np.arange(x.shape[1]), 0)
    return np.maximum.accumulate(records, axis=1)


@operator(x="b t", gate={"shape": "b t", "range": UNIT})
def gated_scan(x, gate):
    assume(x.size)
    assume_finite(x)
    states = [x[:, 0]]
    for t in range(1, x.shape[1]):
        states.append(gate[:, t] * states[-1] + x[:, t])
    return np.stack(states, axis=1)


@operator(x="b 4*c l", gamma="4*c")
def group_norm(x, gamma):
    assume(x.size)
    assume_finite(x, gamma)
    groups = x.reshape(len(x), GROUPS, -1)
    centred = groups - groups.mean(axis=2, keepdims=True)
    normal = centred / np.sqrt((centred**2).mean(axis=2, keepdims=True) + 1e-5)
    return normal.reshape(x.shape) * gamma[:, None]


@operator(y={"shape": "m n", "range": UNIT}, dy="m n")
def softmax_grad(y, dy):
    assume(y.size)
    assume_finite(dy)
    return y * (dy - (y * dy).sum(axis=1, keepdims=True))


@operator(
    scale={"shape": "m", "range": (1e-4, 1e-2)},
    a={"shape": "m k", "dtype": "int8", "range": (-128, 127)},
    b={"shape": "k n", "dtype": "int8", "range": (-128, 127)},
)
def int8_matmul(scale, a, b):
    assume(a.size and b.size and len(b) < 2**17)  # the sum must be an int32
    return (a.astype(np.int64) @ b.astype(np.int64)) * scale[:, None]


@operator(x="t k", weight="e k n", expert=indices("t", "e"))
def expert_matmul(x, weight, expert):
    assume(x.size and weight.size)
    return np.einsum("tk,tkn->tn", x, weight[expert])


@operator(q="2*h m 16", k="h n 16", v="h n 16")
def capped_attention(q, k, v):
    """Two neighbouring query heads share a key head, and the scores are soft-capped."""
    assume(q.size and k.size)
    assume_finite(q, k, v)
    k, v = np.repeat(k, 2, axis=0), np.repeat(v, 2, axis=0)
    return weights_of(CAP * np.tanh(q @ k.swapaxes(1, 2) / (4 * CAP))) @ v


@operator(partial="m s d", lse="m s")
def merge_splits(partial, lse):
    """The last step of split attention. An empty split has an lse of -inf and any content."""
    assume(partial.size)
    partial = np.where(lse[..., None] == -np.inf, 0, partial)
    assume_finite(partial, lse.max(axis=1))
    return (weights_of(lse)[..., None] * partial).sum(axis=1)


@operator(table="n d", index=indices("b k", "n"), weight="b k")
def embedding_bag(table, index, weight):
    assume(table.size and index.size)
    return (table[index] * weight[..., None]).sum(axis=1)


@operator(x="n")
def histogram(x):
    """Sixteen bins from -4 to 4. The last includes its right edge."""
    assume(x.size)
    inside = x[np.abs(x) <= 4]
    return np.bincount(np.minimum(np.floor(inside * 2).astype(np.int64) + 8, 15), minlength=16)


@operator(a="m d", b="n d")
def pairwise_distance(a, b):
    assume(a.size and b.size)
    assume_finite(a, b)
    return np.sqrt(((a[:, None] - b) ** 2).sum(axis=2))


@operator(a="m d", b="m d")
def cosine_similarity(a, b):
    assume(a.size)
    assume_finite(a, b)
    norm_a, norm_b = (np.maximum(np.linalg.norm(x, axis=1), 1e-8) for x in (a, b))
    return (a * b).sum(axis=1) / (norm_a * norm_b)


def source_points(width):
    size = 2 * width + 1
    return np.clip((np.arange(size) + 0.5) * width / size - 0.5, 0, width - 1)


def interpolate(x, points):
    left = np.minimum(points.astype(np.int64), x.shape[1] - 1)
    share = (points - left).astype(points.dtype)
    return x[:, left] * (1 - share) + x[:, np.minimum(left + 1, x.shape[1] - 1)] * share


@operator(x="c w")
def resize_linear(x):
    """To a width of 2w + 1, with half-pixel centres."""
    assume(x.size)
    assume_finite(x)
    return interpolate(x, source_points(x.shape[1]))


@operator(x="m n", y="m n")
def floor_remainder(x, y):
    assume_finite(x, y)
    return np.mod(x, y)


@operator(x="m n")
def lower_median(x):
    assume(x.size)
    middle = np.sort(x, axis=1)[:, (x.shape[1] - 1) // 2]
    return np.where(np.isnan(x).any(axis=1), np.nan, middle)


@operator(gate="m n", up="m n")
def silu_and_mul(gate, up):
    assume_finite(gate, up)
    return gate / (1 + np.exp(-gate)) * up


@operator(x="m n")
def through_fp8(x):
    """To e4m3, saturating, and back."""
    return np.clip(x, -448, 448).astype(FP8).astype(x.dtype)


@operator(logits="m n", seen=indices("m k", "n"))
def repetition_penalty(logits, seen):
    assume(logits.size and seen.size)
    repeated = np.zeros(logits.shape, bool)
    np.put_along_axis(repeated, seen, True, axis=1)
    return np.where(repeated, np.where(logits > 0, logits / PENALTY, logits * PENALTY), logits)
