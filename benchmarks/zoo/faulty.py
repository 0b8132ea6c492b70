"""Kernels with one planted fault each, model-written after mechanisms in public bug reports."""

import itertools

import numpy as np
import operators as op
from numpy.lib.stride_tricks import as_strided
from operators import Subject, wide

SUBJECTS: list[Subject] = []

# What the stateful kernels keep between calls.
_launches = itertools.count()
_last: dict = {}
_workspaces: dict = {}


def fault(operator, dtype, mechanism, compute=None):
    def register(kernel):
        SUBJECTS.append(Subject(kernel.__name__, operator, kernel, dtype, mechanism, compute))
        return kernel

    return register


def padded(x, lanes):
    return np.pad(wide(x), [(0, 0), (0, -x.shape[1] % lanes)])


def truncated(x, low_bits):
    return (wide(x).view(np.uint32) >> low_bits << low_bits).view(np.float32)


@fault(op.layer_norm, "float16", "tail")
def layer_norm_counts_dead_lanes(x):
    n = x.shape[1]
    centred = padded(x, 8) - wide(x).mean(axis=1, keepdims=True)
    variance = (centred * centred).sum(axis=1, keepdims=True) / n
    return (centred[:, :n] / np.sqrt(variance + 1e-5)).astype(x.dtype)


@fault(op.row_max, "float32", "tail")
def max_sees_zero_lanes(x):
    return padded(x, 16).max(axis=1) if x.shape[1] > 16 else x.max(axis=1)


@fault(op.row_sum, "bfloat16", "tail")
def sum_drops_last_of_long_rows(x):
    n = x.shape[1]
    return wide(x)[:, : n - 1 if n > 128 and n % 64 == 1 else n].sum(axis=1).astype(x.dtype)


@fault(op.matmul, "float32", "tail")
def matmul_skips_corner_tile(a, b):
    out = wide(a) @ wide(b)
    m, n = out.shape
    if m > 32 and n > 32:
        out[m - m % 32 :, n - n % 32 :] = 0
    return out


@fault(op.tanh_grad, "float32", "strides")
def grad_reads_upstream_in_memory_order(y, dy):
    return dy.ravel(order="K").reshape(dy.shape) * (1 - y * y)


@fault(op.softmax, "float32", "strides")
def softmax_takes_pitch_for_width(x):
    if x.strides[1] == x.itemsize and x.strides[0] > 0:
        x = as_strided(x, strides=(x.shape[1] * x.itemsize, x.itemsize))
    return op.softmax.baseline(wide(x))


@fault(op.add, "float32", "strides")
def add_mistakes_repeated_rows_for_scalar(x, y):
    is_repeated = y.size and y.shape[0] > 1 and y.strides[0] == 0
    return x + (np.full_like(y, y.flat[0]) if is_repeated else y)


@fault(op.row_sum, "float32", "alignment")
def sum_loses_unaligned_head(x):
    head = -x.ctypes.data % 16 // x.itemsize
    return wide(x[:, head:]).sum(axis=1)


@fault(op.cumsum, "float32", "large size")
def cumsum_restarts_after_65536(x):
    out = wide(x)
    for start in range(0, x.shape[1], 65536):
        out[:, start : start + 65536] = np.cumsum(out[:, start : start + 65536], axis=1)
    return out


@fault(op.rms_norm, "float32", "large size")
def rms_norm_grid_stops_at_65535_rows(x, weight):
    out = op.rms_norm.baseline(wide(x), wide(weight))
    out[65535:] = 0
    return out


@fault(op.add, "float32", "broadcast")
def add_first_operand_column_is_scalar(x, y):
    is_column = x.shape[0] > 1 and x.shape[1] == 1 and y.shape[1] > 1
    return np.broadcast_to(x[:1], x.shape) + y if is_column else x + y


@fault(op.transpose, "float32", "broadcast")
def transpose_skipped_when_square(x):
    return wide(x) if x.shape[0] == x.shape[1] else wide(x.T)


@fault(op.relu, "float32", "broadcast")
def relu_has_no_rank_five_path(x):
    return np.maximum(x, 0) if x.ndim < 5 else wide(x)


@fault(op.row_sum, "float16", "accumulator")
def sum_accumulates_in_half(x):
    return np.cumsum(x, axis=1, dtype=x.dtype)[:, -1] if x.size else x.sum(axis=1)


@fault(op.softmax, "bfloat16", "accumulator")
def softmax_accumulates_in_bfloat16(x):
    e = np.exp(wide(x) - wide(x).max(axis=1, keepdims=True))
    return (e / wide(np.cumsum(e.astype(x.dtype), axis=1)[:, -1:])).astype(x.dtype)


@fault(op.matmul, "float16", "accumulator")
def matmul_adds_blocks_in_half(a, b):
    out = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for k in range(0, a.shape[1], 64):
        out += (wide(a[:, k : k + 64]) @ wide(b[k : k + 64])).astype(a.dtype)
    return out


@fault(op.softmax, "float32", "overflow")
def softmax_without_shift(x):
    e = np.exp(wide(x))
    return e / e.sum(axis=1, keepdims=True)


@fault(op.tanh, "float32", "overflow")
def tanh_as_ratio(x):
    e = np.expm1(2 * wide(x))
    return e / (e + 2)


@fault(op.rms_norm, "float16", "overflow")
def rms_norm_squares_in_half(x, weight):
    squares = wide((wide(x) * wide(x)).astype(x.dtype))
    scale = 1 / np.sqrt(squares.mean(axis=1, keepdims=True) + 1e-6)
    return (wide(x) * scale * wide(weight)).astype(x.dtype)


@fault(op.softplus, "float32", "overflow")
def softplus_without_threshold(x):
    return np.log1p(np.exp(wide(x)))


@fault(op.layer_norm, "float32", "cancellation")
def layer_norm_one_pass(x):
    x = wide(x)
    mean = x.mean(axis=1, keepdims=True)
    variance = np.maximum((x * x).mean(axis=1, keepdims=True) - mean * mean, 0)
    return (x - mean) / np.sqrt(variance + 1e-5)


@fault(op.log_softmax, "float32", "cancellation")
def log_softmax_adds_maximum_back(x):
    top = x.max(axis=1, keepdims=True)
    return x - (top + np.log(np.exp(x - top).sum(axis=1, keepdims=True)))


@fault(op.tanh, "float32", "cancellation")
def tanh_through_sigmoid(x):
    return 2 / (1 + np.exp(-2 * wide(x))) - 1


@fault(op.matmul, "float32", "narrowing")
def matmul_silently_tf32(a, b):
    return truncated(a, 13) @ truncated(b, 13)


@fault(op.gelu, "float32", "narrowing")
def gelu_constant_has_four_digits(x):
    x = wide(x)
    return 0.5 * x * (1 + np.tanh(0.7979 * (x + 0.044715 * x * x * x)))


@fault(op.add, "bfloat16", "narrowing")
def add_truncates_result(x, y):
    return truncated(wide(x) + wide(y), 16).astype(x.dtype)


@fault(op.rint, "float32", "narrowing")
def rint_rounds_halves_away(x):
    return np.copysign(np.floor(np.abs(x.astype(np.float64)) + 0.5), x).astype(x.dtype)


@fault(op.maximum, "int64", "narrowing")
def maximum_compares_low_words(x, y):
    return np.where(x.astype(np.int32) > y.astype(np.int32), x, y)


@fault(op.rms_norm, "float32", "epsilon")
def rms_norm_epsilon_outside_root(x, weight):
    x = wide(x)
    return x / (np.sqrt((x * x).mean(axis=1, keepdims=True)) + 1e-6) * weight


@fault(op.relu, "float32", "NaN")
def relu_swallows_nan(x):
    return np.where(x > 0, x, np.float32(0))


@fault(op.maximum, "float32", "NaN")
def maximum_keeps_only_second_nan(x, y):
    return np.where(x > y, x, y)


@fault(op.row_max, "float32", "identity")
def max_starts_at_minus_1e9(x):
    return np.maximum(x.max(axis=1), np.float32(-1e9))


@fault(op.softmax, "float32", "identity")
def online_softmax_trips_on_masked_first_block(x):
    out = op.softmax.baseline(wide(x))
    out[np.isneginf(x[:, :16]).all(axis=1)] = np.nan
    return out


@fault(op.argmax, "float32", "ties")
def argmax_takes_last(x):
    return x.shape[1] - 1 - x[:, ::-1].argmax(axis=1)


@fault(op.scatter_add, "float32", "ties")
def scatter_overwrites_repeats(x, index, update):
    out = wide(x)
    out[index] += update
    return out


@fault(op.matmul, "float32", "memory")
def matmul_scales_old_output_by_zero(a, b, *, out):
    out[...] = wide(a) @ wide(b) + 0 * out


@fault(op.matmul, "float32", "memory")
def matmul_leaves_output_when_k_is_zero(a, b, *, out):
    if a.shape[1]:
        out[...] = wide(a) @ wide(b)


@fault(op.relu, "float32", "memory")
def relu_writes_positives_only(x, *, out):
    np.copyto(out, x, where=~(x <= 0))


@fault(op.tanh, "float32", "memory")
def tanh_stores_whole_last_vector(x, *, out):
    out[...] = np.tanh(x)
    # Goes past the end only where the caller's allocation has the room, so the process survives.
    owner = out
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    spare = (owner.ctypes.data + owner.nbytes - out.ctypes.data - out.nbytes) // out.itemsize
    if out.size and out.flags.c_contiguous and spare >= 3:
        as_strided(out.reshape(-1), shape=(out.size + -out.size % 4,))[out.size :] = 0


@fault(op.tanh_grad, "float32", "aliasing")
def grad_overwrites_upstream(y, dy):
    result = dy * (1 - y * y)
    if dy.flags.writeable and dy.flags.c_contiguous:
        dy[...] = result
    return result


@fault(op.row_sum, "float32", "race")
def sum_loses_a_partial_now_and_then(x):
    x = wide(x)
    if x.shape[1] > 1024 and next(_launches) % 5 == 4:
        x[-1, 32:64] = 0
    return x.sum(axis=1)


@fault(op.rms_norm, "float32", "state")
def rms_norm_caches_weight_by_address(x, weight):
    if _last.get("owner") is not weight:
        _last.update(owner=weight, packed=wide(weight))
    return op.rms_norm.baseline(wide(x), _last["packed"])


@fault(op.sigmoid, "float32", "state")
def sigmoid_returns_its_workspace(x):
    out = _workspaces.setdefault(x.shape, np.empty(x.shape, x.dtype))
    out[...] = 1 / (1 + np.exp(-x))
    return out


@fault(op.attention, "float32", "state")
def attention_forgets_to_rescale(q, k, v):
    scores = wide(q) @ wide(k).T * np.float32(0.25)
    top, total, out = scores[:, :64].max(axis=1, keepdims=True), 0, 0
    for j in range(0, len(k), 64):
        new_top = np.maximum(top, scores[:, j : j + 64].max(axis=1, keepdims=True))
        p = np.exp(scores[:, j : j + 64] - new_top)
        total = total * np.exp(top - new_top) + p.sum(axis=1, keepdims=True)
        out, top = out + p @ wide(v[j : j + 64]), new_top
    return out / total


# Declaring narrow intermediates must not switch the checker off.


@fault(op.row_sum, "bfloat16", "accumulator", compute="bfloat16")
def declared_sum_accumulates_in_bfloat16(x):
    return np.cumsum(x, axis=1)[:, -1] if x.size else x.sum(axis=1)


@fault(op.matmul, "float32", "tail", compute="tf32")
def declared_tf32_drops_odd_last_k(a, b):
    k = len(b) // 2 * 2 if len(b) > 64 else len(b)
    return truncated(a[:, :k], 13) @ truncated(b[:k], 13)


@fault(op.rms_norm, "bfloat16", "epsilon", compute="bfloat16")
def declared_rms_norm_has_wrong_epsilon(x, weight):
    w = wide(x)
    return (w / np.sqrt((w * w).mean(axis=1, keepdims=True) + 1e-5)).astype(x.dtype) * weight
