"""Model-written faults that need certain values."""

import fresh_operators as op
import numpy as np
from fresh_tools import double, fault_in, right
from operators import Subject, wide

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)


@fault(op.int8_matmul, "int8", "accumulator")
def int8_matmul_saturates_pairs_in_int16(a, b):
    """Only (-128)^2 + (-128)^2 leaves the range, and it loses 1."""
    pairs = len(b) // 2 * 2
    low_a, low_b = a[:, :pairs] == -128, b[:pairs] == -128
    lost = (low_a[:, ::2] & low_a[:, 1::2]).astype(np.int32) @ (low_b[::2] & low_b[1::2])
    return a.astype(np.int32) @ b.astype(np.int32) - lost


@fault(op.int8_matmul, "int8", "accumulator")
def int8_matmul_passes_through_float32(a, b):
    return right(op.int8_matmul, a, b).astype(np.float32).astype(np.int64)


@fault(op.linear_scan, "bfloat16", "accumulator")
def scan_stores_state_between_chunks_in_bfloat16(decay, x):
    out, state = np.empty(x.shape, x.dtype), 0
    for t in range(len(x)):
        out[t] = state = double(decay[t]) * state + double(x[t])
        if t % 32 == 31:
            state = double(out[t])
    return out


@fault(op.segment_sum, "float16", "accumulator")
def segment_sum_adds_block_totals_in_half(values, segment):
    out = np.zeros(8, values.dtype)
    for i in range(0, len(values), 1024):
        out += right(op.segment_sum, values[i : i + 1024], segment[i : i + 1024])
    return out


@fault(op.floor_divide, "int64", "narrowing")
def floor_divide_through_float64(x, y):
    quotient = np.floor(double(x) / double(y))
    return np.clip(quotient, -(2.0**63), 2.0**63 - 1024).astype(np.int64)


@fault(op.sort, "float32", "narrowing")
def sort_skips_lowest_radix_digit(x):
    keys = (wide(x).view(np.uint32) >> 4 << 4).view(np.float32)
    order = np.argsort(np.where(np.isnan(x), x, keys), axis=1, kind="stable")
    return np.take_along_axis(x, order, axis=1)


@fault(op.erf_gelu, "float16", "narrowing")
def erf_gelu_is_tanh_approximation(x):
    w = double(x)
    return np.asarray(0.5 * w * (1 + np.tanh(0.7978845608 * (w + 0.044715 * w**3))), x.dtype)


@fault(op.conv1d, "float32", "narrowing")
def conv1d_uses_tf32_for_many_channels(x, weight):
    if min(weight.shape[:2]) >= 16:
        x, weight = ((wide(t).view(np.uint32) >> 13 << 13).view(np.float32) for t in (x, weight))
    return right(op.conv1d, x, weight)


@fault(op.quantise, "float32", "narrowing")
def quantise_rounds_halves_up(x, scale):
    return np.clip(np.floor(double(x / scale[:, None]) + 0.5), -128, 127).astype(np.int8)


@fault(op.quantise, "float32", "overflow")
def quantise_converts_to_int32_before_clamping(x, scale):
    steps = np.rint(x / scale[:, None])
    return np.clip(np.where(np.abs(steps) < 2**31, steps, -(2**31)), -128, 127).astype(np.int8)


@fault(op.dequantise, "float32", "overflow")
def dequantise_negates_zero_point_in_int8(scale, q, zero):
    return wide(q.astype(np.int32) + (-zero)[:, None]) * scale[:, None]


@fault(op.average_pool, "float16", "overflow")
def average_pool_stores_sum_before_dividing(x):
    mean = right(op.average_pool, double(x))
    return np.where(np.isinf((4 * mean).astype(x.dtype)), mean * np.inf, mean).astype(x.dtype)


@fault(op.logsumexp, "float32", "overflow")
def logsumexp_shifts_by_maximum_of_first_block(x):
    top = x[:, :128].max(axis=1)
    total = np.exp(x - top[:, None]).sum(axis=1)
    overflowed = np.isfinite(top) & np.isinf(total)
    return np.where(overflowed, total, right(op.logsumexp, x))


@fault(op.cross_entropy, "float32", "overflow")
def cross_entropy_clamps_probability(logits, target):
    return np.minimum(right(op.cross_entropy, logits, target), np.float32(100))


@fault(op.variance, "float32", "cancellation")
def variance_of_long_rows_takes_one_pass(x):
    n = x.shape[1]
    if n <= 64:
        return right(op.variance, x)
    x = wide(x)
    return np.maximum((x * x).sum(axis=1) - x.sum(axis=1) ** 2 / n, 0) / (n - 1)


@fault(op.group_norm, "bfloat16", "epsilon")
def group_norm_takes_epsilon_as_floor(x, gamma, beta):
    groups = double(x).reshape(len(x), 2, -1)
    spread = np.sqrt(np.maximum(groups.var(axis=2, keepdims=True), 1e-5))
    out = ((groups - groups.mean(axis=2, keepdims=True)) / spread).reshape(x.shape)
    return (out * double(gamma)[:, None] + double(beta)[:, None]).astype(x.dtype)


@fault(op.max_pool, "float16", "NaN")
def max_pool_border_code_swallows_nan(x):
    out = right(op.max_pool, x)
    if x.shape[2] > 4:
        out[:, :, -1] = right(op.max_pool, np.where(np.isnan(x), -np.inf, x))[:, :, -1]
    return out


@fault(op.embedding, "bfloat16", "NaN")
def embedding_of_small_table_multiplies_by_one_hot(table, ids):
    if len(table) > 16:
        return table[ids]
    return np.einsum("btv,vd->btd", np.eye(len(table))[ids], double(table)).astype(table.dtype)


@fault(op.sort, "float16", "identity")
def sort_pads_with_largest_finite_value(x):
    n = x.shape[1]
    spare = (1 << max(n - 1, 0).bit_length()) - n
    return right(op.sort, np.pad(x, [(0, 0), (0, spare)], constant_values=65504))[:, :n]


@fault(op.masked_attention, "float32", "identity")
def attention_masks_with_minus_10000(q, k, v, mask):
    scores = double(q) @ double(k).T / 4
    scores = np.where(mask, scores, -1e4)
    p = np.exp(scores - scores.max(axis=1, keepdims=True))
    out = p / p.sum(axis=1, keepdims=True) @ double(v)
    return np.where(mask.any(axis=1)[:, None], out, 0).astype(q.dtype)


@fault(op.masked_attention, "float16", "identity")
def attention_takes_masked_first_block_for_blind_row(q, k, v, mask):
    out = right(op.masked_attention, q, k, v, mask)
    out[~mask[:, :32].any(axis=1)] = 0
    return out


@fault(op.top_four, "float32", "ties")
def top_four_of_long_rows_removes_all_equal_values(x):
    if x.shape[1] > 32:
        x = np.sort(x, axis=1)
        x[:, :-1][x[:, :-1] == x[:, 1:]] = -np.inf
    return right(op.top_four, x)


@fault(op.top_four, "float32", "order")
def top_four_keeps_three_of_each_block(x):
    if x.shape[1] >= 256:
        x = np.hstack([np.sort(x[:, i : i + 32])[:, -3:] for i in range(0, x.shape[1], 32)])
    return right(op.top_four, x)


@fault(op.argsort, "float32", "signed zero")
def argsort_puts_negative_zero_first(x):
    return np.lexsort((~((x == 0) & np.signbit(x)), x), axis=1)
