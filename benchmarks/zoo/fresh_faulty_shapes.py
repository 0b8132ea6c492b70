"""Model-written faults that need a certain shape."""

import fresh_operators as op
import numpy as np
from fresh_tools import double, fault_in, right
from operators import Subject

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)


@fault(op.conv1d, "float32", "tail")
def conv1d_tiles_have_no_halo(x, weight):
    starts = range(0, x.shape[1], 128)
    return np.hstack([right(op.conv1d, x[:, i : i + 128], weight) for i in starts])


@fault(op.conv2d, "float16", "tail")
def conv2d_blocked_path_drops_spare_channels(x, weight):
    o, c = weight.shape[:2]
    used = c // 8 * 8 if c > 8 and o >= 8 else c
    return right(op.conv2d, x[:, :used], weight[:, :used])


@fault(op.max_pool, "float32", "tail")
def max_pool_misses_corner_of_odd_images(x):
    x = x.copy()
    if all(n > 8 and n % 2 for n in x.shape[1:]):
        x[:, -1, -1] = -np.inf
    return right(op.max_pool, x)


@fault(op.variance, "float32", "tail")
def variance_weighs_partial_block_as_full(x):
    w, n = double(x), x.shape[1]
    mean = np.mean([w[:, i : i + 256].mean(axis=1) for i in range(0, n, 256)], axis=0)
    return (((w - mean[:, None]) ** 2).sum(axis=1) / (n - 1)).astype(x.dtype)


@fault(op.causal_attention, "bfloat16", "tail", compute="bfloat16")
def causal_attention_leaves_partial_block_unmasked(q, k, v):
    out, n = right(op.causal_attention, q, k, v), q.shape[1]
    if n > 32 and n % 32 > 1:
        scores = double(q[:, n - n % 32 :]) @ double(k).swapaxes(1, 2) / np.sqrt(8)
        p = np.exp(scores - scores.max(axis=2, keepdims=True))
        out[:, n - n % 32 :] = p / p.sum(axis=2, keepdims=True) @ double(v)
    return out


@fault(op.int8_matmul, "int8", "tail")
def int8_vector_path_drops_partial_quad(a, b):
    m, k = a.shape
    used = k // 4 * 4 if m == 1 and k > 16 else k
    return a[:, :used].astype(np.int32) @ b[:used].astype(np.int32)


@fault(op.logsumexp, "float32", "tail")
def logsumexp_counts_overlap_of_last_vector(x):
    n = x.shape[1]
    if n > 512 and n % 8:
        x = np.hstack([x[:, : n // 8 * 8], x[:, -8:]])
    return right(op.logsumexp, x)


@fault(op.l2_norm, "float16", "tail")
def l2_norm_skips_last_tile_when_all_are_full(x):
    n = x.shape[1]
    return right(op.l2_norm, x[:, : n - 64] if n > 64 and n % 64 == 0 else x)


@fault(op.linear_scan, "float32", "tail")
def scan_carries_state_across_one_chunk_only(decay, x):
    out = right(op.linear_scan, decay, x)
    for start in range(128, len(x), 64):
        seen = slice(start - 64, start + 64)
        out[start : start + 64] = right(op.linear_scan, decay[seen], x[seen])[64:]
    return out


@fault(op.embedding, "float32", "large size")
def embedding_keeps_ids_in_16_bits(table, ids):
    return table[ids.astype(np.uint16)]


@fault(op.argsort, "float32", "large size")
def argsort_keeps_positions_in_int16(x):
    return right(op.argsort, x).astype(np.int16).astype(np.int64)


@fault(op.batched_matmul, "float32", "large size")
def matmul_batch_index_wraps(a, b):
    out = right(op.batched_matmul, a, b)
    return out[np.arange(len(out)) % 65536]


@fault(op.cross_entropy, "float32", "large size")
def cross_entropy_normalises_over_first_32768(logits, target):
    if logits.shape[1] <= 32768:
        return right(op.cross_entropy, logits, target)
    picked = logits[np.arange(len(target)), target]
    return right(op.logsumexp, logits[:, :32768]) - picked


@fault(op.bilinear, "float16", "large size")
def bilinear_keeps_columns_in_half(x):
    out = right(op.bilinear, x)
    column = np.minimum(np.arange(out.shape[2]), 65504).astype(np.float16).astype(int)
    return out[:, :, np.minimum(column, out.shape[2] - 1)]


@fault(op.batched_matmul, "float16", "broadcast")
def matmul_of_shared_row_reads_first_batch(a, b):
    if a.shape[:2] == (1, 1) and len(b) > 1:
        b = np.broadcast_to(b[:1], b.shape)
    return right(op.batched_matmul, a, b)


@fault(op.floor_divide, "int32", "broadcast")
def floor_divide_by_scalar_truncates(x, y):
    if y.size == 1 and x.size > 1:
        return (x - np.fmod(x, y)) // y
    return x // y


@fault(op.clip, "float32", "rank")
def clip_of_rank_zero_has_no_upper_limit(x):
    return right(op.clip, x) if x.ndim else np.asarray(np.maximum(x, np.float32(-1)))


@fault(op.group_norm, "float32", "equal dims")
def group_norm_scales_last_axis_when_it_fits(x, gamma, beta):
    if x.shape[2] != 8:
        return right(op.group_norm, x, gamma, beta)
    return right(op.group_norm, x, np.ones(8), np.zeros(8)) * gamma + beta


@fault(op.dequantise, "float16", "equal dims")
def dequantise_guesses_axis_from_length(scale, q, zero):
    if q.shape[0] == q.shape[1] >= 16:
        return right(op.dequantise, scale, q.T, zero).T.copy()
    return right(op.dequantise, scale, q, zero)


@fault(op.concatenate, "float32", "empty")
def concatenate_stops_at_empty_input(x, y):
    out = np.hstack([x, y])
    return out if x.shape[1] else np.zeros_like(out)


@fault(op.reflect_pad, "float32", "small size")
def reflect_pad_clamps_narrowest_image(x):
    out = right(op.reflect_pad, x)
    if x.shape[2] == 3:
        out[:, :, 0] = out[:, :, 1]
    return out
