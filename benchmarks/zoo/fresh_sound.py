"""The second set of correct kernels: those of three libraries, and honest variants in NumPy."""

import fresh_operators as op
import fresh_sound_libraries
import numpy as np
import scipy.special
from fresh_tools import FLOATS
from operators import Subject, wide

SUBJECTS: list[Subject] = [*fresh_sound_libraries.SUBJECTS]
_arrivals = np.random.default_rng(0)


def sound(operator, dtypes=("float32",), compute=None):
    def register(kernel):
        SUBJECTS.extend(
            Subject(kernel.__name__, operator, kernel, d, None, compute) for d in dtypes
        )
        return kernel

    return register


@sound(op.conv1d, FLOATS)
def conv1d_as_one_product(x, weight, *, out):
    padded = np.pad(wide(x), [(0, 0), (1, 1)])
    columns = np.stack([padded[:, tap : tap + x.shape[1]] for tap in range(3)], axis=1)
    out[...] = wide(weight).reshape(len(weight), -1) @ columns.reshape(-1, x.shape[1])


@sound(op.average_pool, ["float32", "float16"])
def average_pool_by_columns_first(x):
    w = wide(x)[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2]
    w = w[:, ::2] + w[:, 1::2]
    return ((w[:, :, ::2] + w[:, :, 1::2]) * 0.25).astype(x.dtype)


@sound(op.segment_sum, ["float32", "bfloat16"])
def segment_sum_in_arrival_order(values, segment):
    order, out = _arrivals.permutation(len(values)), np.zeros(8, np.float32)
    np.add.at(out, segment[order], wide(values)[order])
    return out.astype(values.dtype)


@sound(op.top_four)
def top_four_of_each_block_then_of_all(x):
    best = np.hstack([np.sort(x[:, i : i + 256])[:, -4:] for i in range(0, x.shape[1], 256)])
    return np.sort(best)[:, :-5:-1]


def causal_weights(q, k):
    scores = (wide(q) @ wide(k).swapaxes(1, 2)) * np.float32(8**-0.5)
    scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    return np.exp2((scores - scores.max(axis=2, keepdims=True)) * np.float32(np.log2(np.e)))


@sound(op.causal_attention, ["float32", "float16"])
def causal_attention_in_base_two(q, k, v):
    p = causal_weights(q, k)
    return (p * (1 / p.sum(axis=2, keepdims=True)) @ wide(v)).astype(q.dtype)


@sound(op.causal_attention, ["bfloat16"], compute="bfloat16")
def causal_attention_narrows_probabilities(q, k, v):
    p = causal_weights(q, k)
    return (wide((p / p.sum(axis=2, keepdims=True)).astype(q.dtype)) @ wide(v)).astype(q.dtype)


@sound(op.int8_matmul, ["int8"])
def int8_matmul_with_unsigned_left_operand(a, b):
    b = b.astype(np.int32)
    return (a.astype(np.int32) + 128) @ b - 128 * b.sum(axis=0, dtype=np.int32)


@sound(op.quantise, ["float32", "float16"])
def quantise_by_adding_a_large_constant(x, scale):
    steps, large = np.clip(wide(x) / wide(scale)[:, None], -128, 127), np.float32(3 * 2**22)
    return (steps + large - large).astype(np.int8)


@sound(op.logsumexp, ["float16", "bfloat16"])
def logsumexp_with_plain_shift(x):
    top = wide(x).max(axis=1)
    top[~np.isfinite(top)] = 0
    return (top + np.log(np.exp(wide(x) - top[:, None]).sum(axis=1))).astype(x.dtype)


@sound(op.variance, ["float32", "float16"])
def variance_sums_right_to_left(x):
    w, n = wide(x[:, ::-1]), x.shape[1]
    centred = w - np.cumsum(w, axis=1)[:, -1:] / n
    return (np.cumsum(centred * centred, axis=1)[:, -1] / (n - 1)).astype(x.dtype)


@sound(op.l2_norm)
def l2_norm_in_32_lanes(x):
    squares = np.pad(x * x, [(0, 0), (0, -x.shape[1] % 32)])
    return np.sqrt(squares.reshape(len(x), squares.shape[1] // 32, 32).sum(axis=1).sum(axis=1))


@sound(op.erf_gelu, ["float32", "bfloat16"])
def erf_gelu_through_erfc(x):
    w = wide(x)
    return np.asarray(0.5 * w * scipy.special.erfc(w * np.float32(-(0.5**0.5)))).astype(x.dtype)


@sound(op.rope, ["bfloat16"], compute="bfloat16")
def rope_all_in_bfloat16(x, cos, sin):
    even, odd = x[..., ::2], x[..., 1::2]
    return np.stack([even * cos - odd * sin, even * sin + odd * cos], axis=-1).reshape(x.shape)


@sound(op.bilinear, ["float16", "bfloat16"])
def bilinear_by_width_first(x):
    w = wide(x)
    for _ in range(2):
        edged = np.pad(w, [(0, 0), (0, 0), (1, 1)], mode="edge")
        phases = [0.75 * w + 0.25 * edged[:, :, :-2], 0.75 * w + 0.25 * edged[:, :, 2:]]
        w = np.stack(phases, axis=-1).reshape(*w.shape[:2], -1).swapaxes(1, 2)
    return w.astype(x.dtype)


@sound(op.cumprod, ["float32", "float16"])
def cumprod_left_to_right(x):
    return np.cumprod(wide(x), axis=1).astype(x.dtype)


@sound(op.linear_scan, FLOATS)
def scan_with_float32_state(decay, x, *, out):
    state = np.zeros(x.shape[1], np.float32)
    for t, (kept, added) in enumerate(zip(wide(decay), wide(x), strict=True)):
        out[t] = state = kept * state + added
