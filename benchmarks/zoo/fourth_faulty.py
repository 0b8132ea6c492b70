"""The fourth set of faults: model-written, blind, after mechanisms in public bug reports.

Apart from its one fault a kernel computes in float64, so that nothing else gives it away.
"""

import fourth_operators as op
import numpy as np
from fresh_tools import double, fault_in, right
from numpy.lib.stride_tricks import as_strided
from operators import Subject, wide
from third_operators import weights_of

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)
ANGLES_BY_LENGTH = {}


def in_memory_order(x):
    return x.ravel(order="K").reshape(x.shape)


@fault(op.rope, "float16", "positions are cast to the input's dtype, exact only to 2048")
def rope_positions_in_half(x, position):
    return right(op.rope, x, position.astype(x.dtype).astype(np.int64))


@fault(op.rope, "float32", "the table of angles is cached by the number of tokens alone")
def rope_stale_table(x, position):
    angle = ANGLES_BY_LENGTH.setdefault(len(x), position[:, None] * op.FREQUENCIES)
    return op.rotate(double(x), angle).astype(x.dtype)


@fault(op.rope, "bfloat16", "one block of 64 heads is rotated, and the rest copied")
def rope_one_block_of_heads(x, position):
    y = np.array(x)
    y[:, :64] = right(op.rope, x[:, :64], position)
    return y


@fault(op.token_loss, "float32", "only the last stride is checked, so padded rows are misread")
def loss_ignores_row_pitch(logits, target):
    row = logits.shape[1] * logits.itemsize
    if logits.strides[1] == logits.itemsize and logits.strides[0] > row:
        logits = as_strided(logits, strides=(row, logits.itemsize))
    return right(op.token_loss, logits, target)


@fault(op.token_loss, "bfloat16", "online softmax: a first tile of banned tokens gives inf - inf")
def loss_banned_first_tile(logits, target):
    x, top, total = double(logits), np.full(len(logits), -np.inf), 0
    for tile in np.split(x, range(32, x.shape[1], 32), axis=1):
        new = np.maximum(top, tile.max(axis=1))
        top, total = new, total * np.exp(top - new) + np.exp(tile - new[:, None]).sum(axis=1)
    return (np.log(total) - (x[np.arange(len(x)), target] - top)).astype(logits.dtype)


@fault(op.token_loss, "float32", "the block is capped at 32768 tokens, with no loop")
def loss_caps_vocabulary(logits, target):
    x = double(logits)
    x -= x.max(axis=1, keepdims=True)
    total = np.exp(x[:, :32768]).sum(axis=1)
    return (np.log(total) - x[np.arange(len(x)), target]).astype(logits.dtype)


@fault(op.kl_divergence, "float16", "a probability of zero gives 0 * log 0")
def kl_log_of_zero(log_q, p):
    return (double(p) * (np.log(double(p)) - double(log_q))).sum(axis=1).astype(p.dtype)


@fault(op.kl_divergence, "float32", "log q is clamped at -100, as in binary cross entropy")
def kl_clamps_log(log_q, p):
    return right(op.kl_divergence, np.maximum(log_q, -100), p)


@fault(op.log_cumsum_exp, "float32", "shifted by the row's maximum, early terms underflow")
def scan_shifts_by_row_maximum(x):
    top = np.maximum(x.max(axis=1, keepdims=True), np.finfo(x.dtype).min)
    terms = wide(np.exp(double(x) - top))
    return (np.log(np.cumsum(double(terms), axis=1)) + top).astype(x.dtype)


@fault(op.log_cumsum_exp, "float16", "combining -inf with -inf gives NaN")
def scan_two_minus_infinities(x):
    y = double(x)
    for i in range(1, x.shape[1]):
        a, b = y[:, i - 1], y[:, i]
        y[:, i] = np.maximum(a, b) + np.log1p(np.exp(-np.abs(a - b)))
    return y.astype(x.dtype)


@fault(op.log_cumsum_exp, "bfloat16", "a tile of 512 gets only the previous tile's own total")
def scan_carries_one_tile(x):
    tiles, carry = [], -np.inf
    for tile in np.split(double(x), range(512, x.shape[1], 512), axis=1):
        local = np.logaddexp.accumulate(tile, axis=1)
        tiles.append(np.logaddexp(carry, local))
        carry = local[:, -1:]
    return np.hstack(tiles).astype(x.dtype)


@fault(op.running_argmax, "float32", "a tie with an earlier tile of 32 keeps the earlier index")
def cummax_tie_across_tiles(x):
    y, rows = np.zeros(x.shape, np.int64), np.arange(len(x))[:, None]
    for i in range(0, x.shape[1], 32):
        local = right(op.running_argmax, x[:, i : i + 32]) + i
        carry = y[:, i - 1 : i] if i else local
        y[:, i : i + 32] = np.where(x[rows, local] > x[rows, carry], local, carry)
    return y


@fault(op.running_argmax, "float16", "indices travel beside the values, in their dtype")
def cummax_indices_in_half(x):
    return right(op.running_argmax, x).astype(x.dtype).astype(np.int64)


@fault(op.gated_scan, "float32", "chunks divide by a product of gates, which can vanish")
def gated_divides_by_decay(x, gate):
    y, state = np.empty_like(x), 0
    for i in range(0, x.shape[1], 16):
        decay = double(wide(np.cumprod(double(gate[:, i : i + 16]), axis=1)))
        chunk = decay * (state + np.cumsum(x[:, i : i + 16] / decay, axis=1))
        y[:, i : i + 16], state = chunk, chunk[:, -1:]
    return y


@fault(op.gated_scan, "float32", "the state passes between chunks of 64 in bfloat16")
def gated_narrow_chunk_state(x, gate):
    y, state = np.empty_like(x), np.zeros(len(x))
    for t in range(x.shape[1]):
        state = state if t % 64 else double(state.astype("bfloat16"))
        y[:, t] = state = gate[:, t] * state + x[:, t]
    return y


@fault(op.gated_scan, "float16", "132 persistent programs keep their state from row to row")
def gated_state_not_reset(x, gate):
    y, state = double(x), 0
    for i in range(0, len(x), 132):
        rows, gates = y[i : i + 132], double(gate[i : i + 132])
        rows[:, 0] += gates[:, 0] * (state[: len(rows)] if i else 0)
        for t in range(1, x.shape[1]):
            rows[:, t] += gates[:, t] * rows[:, t - 1]
        state = rows[:, -1]
    return y.astype(x.dtype)


def normalise_groups(x, gamma, moments):
    groups = double(x).reshape(len(x), op.GROUPS, -1)
    mean, variance = moments(groups)
    normal = (groups - mean[..., None]) / np.sqrt(variance[..., None] + 1e-5)
    return (normal.reshape(x.shape) * double(gamma)[:, None]).astype(x.dtype)


@fault(op.group_norm, "float32", "the variance is E[x^2] - E[x]^2, from float32 moments")
def group_norm_raw_moments(x, gamma):
    def moments(groups):
        mean, square = double(wide(groups.mean(axis=2))), wide((groups**2).mean(axis=2))
        return mean, np.maximum(square - mean**2, 0)

    return normalise_groups(x, gamma, moments)


@fault(op.group_norm, "float16", "a channels-last input is read as channels-first")
def group_norm_channels_last(x, gamma):
    dense_last = x.swapaxes(1, 2).flags.c_contiguous
    return right(op.group_norm, in_memory_order(x) if dense_last else x, gamma)


@fault(op.group_norm, "bfloat16", "Welford's merge weighs a partial tile like a full one of 1024")
def group_norm_equal_tiles(x, gamma):
    def moments(groups):
        tiles = np.split(groups, range(1024, groups.shape[2], 1024), axis=2)
        means = np.array([t.mean(axis=2) for t in tiles])
        return means.mean(axis=0), np.mean([t.var(axis=2) for t in tiles], 0) + means.var(axis=0)

    return normalise_groups(x, gamma, moments)


@fault(op.softmax_grad, "float32", "a gradient with any stride of zero is taken for a scalar")
def softmax_grad_expanded_gradient(y, dy):
    expanded = any(stride == 0 and n > 1 for stride, n in zip(dy.strides, dy.shape, strict=True))
    return right(op.softmax_grad, y, np.full_like(y, dy[0, 0]) if expanded else dy)


@fault(op.softmax_grad, "float32", "a dense gradient is overwritten with the result")
def softmax_grad_in_place(y, dy):
    dx = right(op.softmax_grad, y, dy)
    if dy.flags.c_contiguous and dy.flags.writeable and dy.shape[1] >= 128:
        dy[...] = dx
    return dx


@fault(op.int8_matmul, "float32", "pairs of products are summed in int16, with saturation")
def int8_pairs_saturate(scale, a, b):
    total = 0
    for i in range(0, len(b), 2):
        unsigned, pair = a[:, i : i + 2].astype(np.int64) + 128, b[i : i + 2].astype(np.int64)
        total += np.clip(unsigned @ pair, -32768, 32767) - 128 * pair.sum(axis=0)
    return (total * double(scale)[:, None]).astype(scale.dtype)


@fault(op.int8_matmul, "bfloat16", "split-k, used for k over 1024, drops k % 4 terms")
def int8_split_drops_remainder(scale, a, b):
    k = len(b) // 4 * 4 if len(b) > 1024 else len(b)
    return right(op.int8_matmul, scale, a[:, :k], b[:k])


@fault(op.int8_matmul, "float16", "the sum is cast to float16 before it is scaled")
def int8_casts_before_scaling(scale, a, b):
    return (double(a) @ double(b)).astype(scale.dtype) * scale[:, None]


@fault(op.expert_matmul, "bfloat16", "an expert with no tokens shifts the later ones' weights")
def experts_skip_empty_group(x, weight, expert):
    return right(op.expert_matmul, x, weight, np.unique(expert, return_inverse=True)[1])


@fault(op.expert_matmul, "float16", "the grid allows an expert twice its share, and at least 64")
def experts_assume_balance(x, weight, expert):
    y = right(op.expert_matmul, x, weight, expert)
    for e in np.unique(expert):
        y[np.flatnonzero(expert == e)[max(64, 2 * len(x) // len(weight)) :]] = 0
    return y


@fault(op.expert_matmul, "float32", "expert numbers are kept in a byte")
def experts_in_a_byte(x, weight, expert):
    return right(op.expert_matmul, x, weight, expert.astype(np.uint8))


@fault(op.expert_matmul, "float32", "k and n that are multiples of 16 take a TF32 path")
def experts_aligned_tf32(x, weight, expert):
    if not (weight.shape[1] % 16 or weight.shape[2] % 16):
        x, weight = ((wide(a).view(np.int32) & -8192).view(np.float32) for a in (x, weight))
    return right(op.expert_matmul, x, weight, expert)


def raw_scores(q, k):
    return double(q) @ np.repeat(double(k), 2, axis=0).swapaxes(1, 2) / (4 * op.CAP)


@fault(op.capped_attention, "float16", "the decoding path maps heads by modulo, not by division")
def attention_decode_head_modulo(q, k, v):
    if q.shape[1] > 1:
        return right(op.capped_attention, q, k, v)
    order = np.arange(len(q)).reshape(2, -1).T.ravel()
    return right(op.capped_attention, q[order], k, v)[np.argsort(order)]


@fault(op.capped_attention, "bfloat16", "tanh is (e - 1) / (e + 1), with e in float32")
def attention_tanh_overflows(q, k, v):
    e = double(wide(np.exp(2 * raw_scores(q, k))))
    weights = weights_of(op.CAP * (e - 1) / (e + 1))
    return (weights @ np.repeat(double(v), 2, axis=0)).astype(q.dtype)


@fault(op.capped_attention, "float32", "padding is masked before the cap, so it scores -30")
def attention_masks_before_cap(q, k, v):
    n = k.shape[1]
    padded = np.pad(raw_scores(q, k), [(0, 0), (0, 0), (0, -n % 16)], constant_values=-np.inf)
    weights = weights_of(op.CAP * np.tanh(padded))[..., :n]
    return (weights @ np.repeat(double(v), 2, axis=0)).astype(q.dtype)


@fault(op.merge_splits, "float16", "an empty split's content is multiplied by zero, not skipped")
def merge_reads_empty_split(partial, lse):
    return (weights_of(double(lse))[..., None] * double(partial)).sum(axis=1).astype(lse.dtype)


@fault(op.merge_splits, "float32", "the maximum starts from zero, so low weights all underflow")
def merge_maximum_from_zero(partial, lse):
    weights = double(wide(np.exp(double(lse) - lse.max(axis=1, keepdims=True, initial=0))))
    terms = np.where(lse[..., None] == -np.inf, 0, weights[..., None] * partial)
    return (terms.sum(axis=1) / weights.sum(axis=1, keepdims=True)).astype(lse.dtype)


@fault(op.embedding_bag, "float32", "the strides of the indices are ignored")
def bag_assumes_dense_indices(table, index, weight):
    return right(op.embedding_bag, table, in_memory_order(index), weight)


@fault(op.embedding_bag, "bfloat16", "tiles of 8 rows are added atomically into the narrow output")
def bag_narrow_atomics(table, index, weight):
    y = right(op.embedding_bag, table, index[:, :8], weight[:, :8])
    for i in range(8, index.shape[1], 8):
        y += right(op.embedding_bag, table, index[:, i : i + 8], weight[:, i : i + 8])
    return y


@fault(op.histogram, "float32", "the right edge is left out of the last bin")
def histogram_open_right_edge(x):
    return right(op.histogram, np.where(x == 4, np.inf, x))


@fault(op.histogram, "float16", "a tile of 1024 counts in bytes")
def histogram_byte_counters(x):
    return sum(right(op.histogram, x[i : i + 1024]) % 256 for i in range(0, len(x), 1024))


@fault(op.pairwise_distance, "float32", "past 25 rows it expands the square, which cancels")
def distance_by_matmul(a, b):
    if max(len(a), len(b)) <= 25:
        return right(op.pairwise_distance, a, b)
    a, b = wide(a), wide(b)
    return np.sqrt(np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0))


@fault(op.cosine_similarity, "float32", "epsilon bounds the product of the norms, not each")
def cosine_epsilon_on_product(a, b):
    norms = np.linalg.norm(double(a), axis=1) * np.linalg.norm(double(b), axis=1)
    return ((double(a) * b).sum(axis=1) / np.maximum(norms, 1e-8)).astype(a.dtype)


@fault(op.cosine_similarity, "float16", "the squared norms are stored in float16")
def cosine_squares_in_half(a, b):
    squares = (double((double(x) ** 2).sum(axis=1).astype(x.dtype)) for x in (a, b))
    norm_a, norm_b = (np.maximum(np.sqrt(s), 1e-8) for s in squares)
    return ((double(a) * b).sum(axis=1) / (norm_a * norm_b)).astype(a.dtype)


@fault(op.resize_linear, "float16", "source coordinates are rounded to the input's dtype")
def resize_coordinates_in_half(x):
    points = np.minimum(double(op.source_points(x.shape[1]).astype(x.dtype)), x.shape[1] - 1)
    return op.interpolate(double(x), points).astype(x.dtype)


@fault(op.floor_remainder, "float32", "x - floor(x / y) * y fails for a large quotient")
def remainder_by_division(x, y):
    return (x - double(np.floor(x / y)) * y).astype(x.dtype)


@fault(op.floor_remainder, "float16", "the sign is corrected even when the remainder is zero")
def remainder_corrects_zero(x, y):
    rest = np.fmod(double(x), double(y))
    return np.where((x < 0) != (y < 0), rest + y, rest).astype(x.dtype)


@fault(op.lower_median, "float32", "a NaN is found only as the top key, but -NaN sorts lowest")
def median_misses_negative_nan(x):
    return right(op.lower_median, np.where(np.isnan(x) & np.signbit(x), -np.inf, x))


@fault(op.silu_and_mul, "bfloat16", "the vector path skips the elements before an aligned address")
def silu_skips_unaligned_head(gate, up):
    y = right(op.silu_and_mul, gate, up)
    if gate.flags.c_contiguous and gate.size >= 64:
        y.reshape(-1)[: -gate.ctypes.data % 16 // gate.itemsize] = 0
    return y


@fault(op.through_fp8, "float32", "it rounds twice, by way of float16")
def fp8_by_way_of_half(x):
    return np.clip(x, -448, 448).astype(np.float16).astype(op.FP8).astype(x.dtype)


@fault(op.repetition_penalty, "float16", "a token seen in two tiles of 128 is penalised twice")
def penalty_once_per_tile(logits, seen):
    for i in range(0, seen.shape[1], 128):
        logits = right(op.repetition_penalty, logits, seen[:, i : i + 128])
    return logits
