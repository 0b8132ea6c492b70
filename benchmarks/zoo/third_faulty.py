"""The third set of kernels with one planted fault each. The faults are model-written.

None reads or writes outside the allocation that it was given.
"""

import itertools

import numpy as np
import third_operators as op
from fresh_faulty_layouts import in_memory_order, is_pitched, is_transposed
from fresh_tools import double, fault_in, right, room_around
from numpy.lib.stride_tricks import as_strided
from operators import Subject, wide

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)

# What the stateful kernels keep between calls.
_packed: dict = {}
_masks: dict = {}
_launches = itertools.count(1)


def attend(q, k, v, visible):
    scores = np.where(visible, double(q) @ double(k).T / 4, -np.inf)
    return (op.weights_of(scores) @ double(v)).astype(q.dtype)


def shifted_back(x, elements):
    """A dense array as seen through a pointer that lies `elements` too early."""
    start = as_strided(x.reshape(-1), (2,), (-elements * x.itemsize,))[1:]
    return as_strided(start, x.shape, x.strides)


@fault(op.depthwise_conv, "float32", "tails")
def depthwise_spare_channels_take_first_filters(x, weight):
    weight, spare = weight.copy(), len(x) % 8
    if len(x) > 8 and spare:
        weight[-spare:] = weight[:spare]
    return right(op.depthwise_conv, x, weight)


@fault(op.strided_conv, "float16", "tails")
def strided_conv_adds_bias_in_each_split(x, weight, bias):
    return right(op.strided_conv, x, weight, double(bias) * -(-len(x) // 64))


@fault(op.causal_conv, "bfloat16", "tails")
def causal_conv_of_short_prompt_takes_first_taps(x, weight):
    if 1 < x.shape[2] < 4:
        weight = np.roll(weight, 4 - x.shape[2], axis=1)
    return right(op.causal_conv, x, weight)


@fault(op.window_attention, "float16", "tails")
def window_skips_block_that_holds_only_its_oldest_key(q, k, v):
    i, j = np.ogrid[: len(q), : len(q)]
    first_block = (i - op.WINDOW + 2) // 64
    return attend(q, k, v, (j <= i) & (i - j < op.WINDOW) & (j // 64 >= first_block))


@fault(op.pack_int4, "int8", "tails")
def pack_tail_loop_lets_sign_into_high_nibble(q):
    out, n = right(op.pack_int4, q), q.shape[1] // 2
    if n > 16:
        done = n // 16 * 16
        out[:, done:] |= q[:, 2 * done :: 2].astype(np.uint8)
    return out


@fault(op.padded_attention, "float32", "tails")
def padded_attention_sees_one_more_key_after_full_page(q, k, v, last):
    longer = ((last + 1) % 16 == 0) & (last + 1 < k.shape[1])
    rows = zip(q, k, v, last + 1 + longer, strict=True)
    return np.stack([attend(query, keys[:n], values[:n], True) for query, keys, values, n in rows])


@fault(op.valid_conv, "float32", "strides")
def conv_reads_channels_last_filters_as_dense(x, weight):
    if weight.transpose(0, 2, 3, 1).flags.c_contiguous:
        weight = in_memory_order(weight)
    return right(op.valid_conv, x, weight)


@fault(op.adam, "float32", "strides")
def adam_ignores_step_of_second_moment(p, grad, m, v):
    out = right(op.adam, p, grad, m, v)
    if v.strides[0] > v.itemsize:
        out[2] = 0.999 * double(as_strided(v, strides=(v.itemsize,))) + 0.001 * double(grad) ** 2
    return out


@fault(op.take_rows, "float16", "strides")
def take_rows_forgets_storage_offset(x, index):
    if x.flags.c_contiguous and x.ctypes.data % 16:
        x = shifted_back(x, room_around(x)[0])
    return x[index]


@fault(op.huber, "float32", "strides")
def huber_flat_path_forgets_layout_of_result(x, target):
    out = right(op.huber, x, target)
    if x.ndim == 2 and is_transposed(x) and x.strides == target.strides:
        return out.T.reshape(out.shape).copy()
    return out


@fault(op.unpack_int4, "float16", "strides")
def unpack_takes_width_of_scales_for_their_pitch(scale, packed):
    if is_pitched(scale):
        scale = as_strided(scale, strides=(scale.shape[1] * scale.itemsize, scale.itemsize))
    return right(op.unpack_int4, scale, packed)


@fault(op.halving_max_pool, "float32", "strides")
def max_pool_writes_permuted_output_as_dense(x, *, out):
    order = np.argsort(out.strides, kind="stable")[::-1]
    target = out.transpose(order) if out.transpose(order).flags.c_contiguous else out
    target[...] = right(op.halving_max_pool, x).reshape(target.shape)


@fault(op.top_indices, "float32", "size limits")
def top_indices_share_a_word_with_their_keys(x):
    return right(op.top_indices, x) & 0xFFFF


@fault(op.clipped_sgd, "float32", "size limits")
def clipping_norm_adds_only_256_blocks(p, grad):
    norm = np.linalg.norm(double(grad).ravel()[: 256 * 256])
    return (double(p) - 0.125 * double(grad) * min(1, 1 / (norm + 1e-6))).astype(p.dtype)


@fault(op.causal_conv, "float32", "size limits")
def causal_conv_folds_batch_and_channels_into_one_grid_axis(x, weight):
    out = right(op.causal_conv, x, weight)
    out.reshape(-1, x.shape[2])[65535:] = 0
    return out


@fault(op.biased_attention, "float32", "broadcast")
def bias_shared_by_queries_is_shared_by_heads_too(q, k, v, bias):
    shared = bias.shape[1] == 1 < q.shape[1]
    return right(op.biased_attention, q, k, v, bias[:1] if shared else bias)


@fault(op.cached_attention, "bfloat16", "broadcast")
def causal_mask_starts_top_left_when_cache_is_long(q, k, v):
    m, n = len(q), len(k)
    return attend(q, k, v, np.tri(m, n, 0 if m > 1 and n - m > m else n - m, dtype=bool))


@fault(op.batch_norm, "float32", "broadcast")
def batch_norm_without_length_takes_unbiased_variance(x, gamma):
    if x.shape[2] > 1:
        return right(op.batch_norm, x, gamma)
    w = double(x)
    out = (w - w.mean(0)) / np.sqrt(w.var(0, ddof=1) + 1e-5) * double(gamma)[:, None]
    return out.astype(x.dtype)


@fault(op.valid_conv, "float16", "broadcast")
def conv_with_one_output_pixel_swaps_equal_channel_axes(x, weight):
    if x.shape[1:] == (3, 3) and len(weight) == len(x):
        weight = weight.swapaxes(0, 1)
    return right(op.valid_conv, x, weight)


@fault(op.adaptive_pool, "float32", "broadcast")
def adaptive_pool_upsamples_by_nearest(x):
    if x.shape[1] < 5:
        return x[:, np.arange(5) * x.shape[1] // 5]
    return right(op.adaptive_pool, x)


@fault(op.scatter_mean, "bfloat16", "narrowing")
def scatter_mean_counts_in_bfloat16(x, segment):
    counts = np.bincount(segment, minlength=op.SEGMENTS)[:, None]
    means = op.scatter_mean.baseline(double(x), segment)
    return (means * np.maximum(counts / 256, 1)).astype(x.dtype)  # 256 + 1 rounds to 256


@fault(op.depthwise_conv, "float16", "narrowing")
def depthwise_paired_channels_accumulate_in_half(x, weight):
    if len(x) % 2:
        return right(op.depthwise_conv, x, weight)
    return op.depthwise_conv.baseline(x, weight)


@fault(op.adam, "float32", "narrowing")
def adam_subtracts_beta_from_one_in_float32(p, grad, m, v):
    out = right(op.adam, p, grad, m, v)
    out[2] = 0.999 * double(v) + float(1 - np.float32(0.999)) * double(grad) ** 2
    return out


@fault(op.put_in_rows, "int64", "narrowing")
def put_passes_value_through_double(x, index, value):
    return right(op.put_in_rows, x, index, value.astype(np.float64).astype(np.int64))


@fault(op.top_values, "float32", "narrowing")
def top_values_selects_by_upper_half_of_key(x):
    keys = x.astype("bfloat16").astype(np.float32)
    chosen = np.argsort(keys, axis=1, kind="stable")[:, -3:]
    return right(op.top_values, np.take_along_axis(x, chosen, axis=1))


@fault(op.quantise_rows, "float16", "narrowing")
def quantise_rows_keeps_scale_in_half(x):
    scale = np.maximum(np.abs(wide(x)).max(1, keepdims=True), np.float32(2**-23)) / 127
    scale = np.where(scale > 2**-14, scale.astype(np.float16), scale)
    return np.rint(wide(x) / scale).astype(np.int8)


@fault(op.cached_attention, "float16", "overflow")
def attention_scores_overflow_half_before_scaling(q, k, v):
    out, visible = right(op.cached_attention, q, k, v), np.tri(len(q), len(k), len(k) - len(q))
    scores = (double(q) @ double(k).T * visible).astype(np.float16)
    out[np.isposinf(scores).any(axis=1)] = np.nan
    return out


@fault(op.adam, "bfloat16", "overflow")
def adam_adds_epsilon_before_bias_correction(p, grad, m, v):
    out = op.adam.baseline(*map(double, (p, grad, m, v)))
    rate = 0.01 * (1 - 0.999**10) ** 0.5 / (1 - 0.9**10)
    out[0] = double(p) - rate * out[1] / (np.sqrt(out[2]) + 1e-8)
    return out.astype(p.dtype)


@fault(op.quantise_tensor, "float32", "overflow")
def quantise_range_of_negative_tensor_leaves_out_zero(x):
    low, high = min(x.min(), np.float32(0)), x.max()
    if high >= 0 or high == low:
        return right(op.quantise_tensor, x)
    scale = (high - low) / np.float32(255)
    return (np.rint(x / scale) + 255).clip(0, 255).astype(np.uint8)


@fault(op.binary_cross_entropy, "float32", "overflow")
def binary_cross_entropy_floors_logarithms_at_minus_100(logits, target):
    x, t = double(logits), double(target)
    hit, miss = (np.minimum(np.logaddexp(0, s), 100) for s in (-x, x))
    return (t * hit + (1 - t) * miss).mean(axis=1).astype(logits.dtype)


@fault(op.clipped_sgd, "float16", "overflow")
def clipping_stores_squared_norm_in_half(p, grad):
    if np.isinf(np.float16(np.sum(double(grad) ** 2))):
        return p.copy()
    return right(op.clipped_sgd, p, grad)


@fault(op.halving_max_pool, "bfloat16", "identity")
def max_pool_starts_at_lowest_finite_value(x):
    out = right(op.halving_max_pool, x)
    out[np.isneginf(wide(out))] = -(2 - 2**-7) * 2.0**127
    return out


@fault(op.padded_attention, "float16", "identity")
def padded_values_are_multiplied_by_zero(q, k, v, last):
    out = right(op.padded_attention, q, k, v, last)
    out[~np.isfinite(v).all(axis=1)] = np.nan
    return out


@fault(op.top_values, "float16", "identity")
def top_values_threshold_filter_drops_late_nan(x):
    x = x.copy()
    late = x[:, 32:]
    late[np.isnan(late)] = -np.inf
    return right(op.top_values, x)


@fault(op.biased_attention, "float32", "identity")
def bias_below_minus_10000_is_taken_for_a_mask(q, k, v, bias):
    scores = double(q) @ double(k).swapaxes(1, 2) / 4 + np.where(bias < -1e4, -np.inf, bias)
    return (op.weights_of(scores) @ double(v)).astype(q.dtype)


@fault(op.top_indices, "bfloat16", "ties")
def top_indices_merge_prefers_later_block(x):
    position = np.arange(x.shape[1])
    order = np.lexsort((position, -(position // 128)))
    return order[right(op.top_indices, x[:, order])]


@fault(op.fake_quantise, "float32", "ties")
def fake_quantise_adds_zero_point_before_rounding(x, zero):
    q = np.rint(double(x) * 16 + zero[:, None]).clip(0, 255)
    return ((q - zero[:, None]) / 16).astype(x.dtype)


@fault(op.huber, "float32", "ties")
def huber_has_no_branch_for_gap_equal_to_delta(x, target):
    out = right(op.huber, x, target)
    out[np.abs(double(x) - double(target)) == 1] = 0
    return out


@fault(op.scatter_mean, "float32", "memory")
def scatter_mean_does_not_clear_segments_after_the_last(x, segment, *, out):
    used = segment.max() + 1 if len(segment) else op.SEGMENTS
    out[:used] = right(op.scatter_mean, x, segment)[:used]


@fault(op.clipped_sgd, "bfloat16", "memory")
def clipping_scales_callers_gradient(p, grad):
    out, norm = right(op.clipped_sgd, p, grad), np.linalg.norm(double(grad))
    if norm > 1 and grad.flags.writeable and grad.flags.c_contiguous:
        grad[...] = double(grad) / norm
    return out


@fault(op.geglu, "float16", "memory")
def geglu_stores_pairs_into_padding_of_odd_rows(x, *, out):
    out[...] = right(op.geglu, x)
    if is_pitched(out) and out.shape[1] % 2:
        as_strided(out, (len(out) - 1, out.shape[1] + 1))[:, -1] = 0


@fault(op.strided_conv, "float32", "state")
def conv_keeps_packed_filters_by_shape_and_first_value(x, weight, bias):
    key = weight.shape, weight[0, 0, 0].tobytes()
    if key not in _packed:
        _packed.clear()
        _packed[key] = weight.copy()
    return right(op.strided_conv, x, _packed[key], bias)


@fault(op.cached_attention, "float32", "state")
def causal_mask_is_cached_by_number_of_keys(q, k, v):
    m, n = len(q), len(k)
    if n not in _masks or len(_masks[n]) < m:
        if len(_masks) > 32:
            _masks.clear()
        _masks[n] = np.tri(m, n, n - m, dtype=bool)
    return attend(q, k, v, _masks[n][:m])


@fault(op.quantise_rows, "float32", "state")
def quantise_rows_now_and_then_reads_maximum_too_early(x):
    out = right(op.quantise_rows, x)
    if len(x) and x.shape[1] > 64 and next(_launches) % 7 == 0:
        scale = max(np.abs(x[0, :64]).max(), np.float32(2**-23)) / np.float32(127)
        out[0] = np.rint(x[0] / scale).clip(-127, 127)
    return out
