"""The fourth set of correct kernels: torch's, and model-written ones that compute in float32."""

import fourth_operators as op
import numpy as np
import torch
import torch.nn.functional as F
from fresh_tools import FLOATS
from operators import Subject, wide
from sound import through_torch

SUBJECTS: list[Subject] = []
SINGLE, HALF, BRAIN = FLOATS


def sound(operator, *dtypes):
    """Loads floats as float32, and rounds a float result once."""

    def register(body):
        def kernel(*inputs):
            out = body(*(np.array(x) if x.dtype.kind in "iu" else wide(x) for x in inputs))
            return out.astype(inputs[0].dtype) if out.dtype.kind == "f" else out

        SUBJECTS.extend(Subject(body.__name__, operator, kernel, d) for d in dtypes)

    return register


def tiles(n, size):
    return (slice(i, i + size) for i in range(0, n, size))


def torch_attention(q, k, v):
    k, v = (x.float().repeat_interleave(2, 0) for x in (k, v))
    scores = op.CAP * torch.tanh(q.float() @ k.mT * (0.25 / op.CAP))
    return (scores.softmax(-1) @ v).to(q.dtype)


def torch_bag(table, index, weight):
    return F.embedding_bag(index, table, per_sample_weights=weight, mode="sum")


def torch_distance(a, b):
    return torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")


def torch_resize(x):
    return F.interpolate(x[None], size=2 * x.shape[1] + 1, mode="linear")[0]


def torch_penalty(logits, seen):
    old = logits.gather(1, seen)
    return logits.scatter(1, seen, torch.where(old > 0, old / op.PENALTY, old * op.PENALTY))


for operator, dtypes, function in [
    (op.token_loss, (SINGLE, BRAIN), lambda x, t: F.cross_entropy(x, t, reduction="none")),
    (op.kl_divergence, (SINGLE,), lambda q, p: F.kl_div(q, p, reduction="none").sum(1)),
    (op.log_cumsum_exp, (SINGLE, HALF), lambda x: x.logcumsumexp(1)),
    (op.running_argmax, (BRAIN,), lambda x: x.cummax(1).indices),
    (op.group_norm, (SINGLE,), lambda x, g: torch.group_norm(x, op.GROUPS, g)),
    (op.softmax_grad, (SINGLE,), lambda y, dy: torch._softmax_backward_data(dy, y, 1, y.dtype)),
    (op.expert_matmul, (SINGLE, BRAIN), lambda x, w, e: torch.bmm(x[:, None], w[e])[:, 0]),
    (op.capped_attention, (HALF,), torch_attention),
    (op.embedding_bag, (SINGLE,), torch_bag),
    (op.pairwise_distance, (SINGLE,), torch_distance),
    (op.cosine_similarity, (SINGLE,), F.cosine_similarity),
    (op.resize_linear, (SINGLE,), torch_resize),
    (op.floor_remainder, (HALF,), torch.remainder),
    (op.lower_median, (SINGLE,), lambda x: x.median(1).values),
    (op.silu_and_mul, (SINGLE, BRAIN), lambda gate, up: F.silu(gate) * up),
    (op.through_fp8, (HALF,), lambda x: x.clamp(-448, 448).to(torch.float8_e4m3fn).to(x.dtype)),
    (op.repetition_penalty, (BRAIN,), torch_penalty),
]:
    kernel = through_torch(function)
    for dtype in dtypes:
        # These two round an intermediate to bfloat16.
        narrows = dtype == BRAIN and operator in (op.token_loss, op.silu_and_mul)
        name, compute = f"torch_{operator.name}", BRAIN if narrows else None
        SUBJECTS.append(Subject(name, operator, kernel, dtype, compute=compute))


@sound(op.rope, SINGLE, BRAIN)
def rope_float32_angles(x, position):
    return op.rotate(x, wide(position)[:, None] * op.FREQUENCIES)


@sound(op.rope, HALF)
def rope_as_complex_product(x, position):
    turn = np.exp(1j * position[:, None] * op.FREQUENCIES).astype(np.complex64)
    z = (x[..., :8] + 1j * x[..., 8:]) * turn[:, None]
    return np.concatenate([z.real, z.imag], axis=-1)


@sound(op.token_loss, SINGLE, HALF)
def loss_online(logits, target):
    top, total = np.full(len(logits), np.finfo(np.float32).min), 0
    for t in tiles(logits.shape[1], 128):
        new = np.maximum(top, logits[:, t].max(axis=1))
        total = total * np.exp(top - new) + np.exp(logits[:, t] - new[:, None]).sum(axis=1)
        top = new
    return np.log(total) + (top - logits[np.arange(len(target)), target])


@sound(op.kl_divergence, BRAIN)
def kl_tiled(log_q, p):
    terms = np.where(p > 0, p * (np.log(p) - log_q), 0)
    return sum(terms[:, t].sum(axis=1) for t in tiles(p.shape[1], 64))


@sound(op.log_cumsum_exp, SINGLE, BRAIN)
def scan_by_doubling(x):
    for level in range((x.shape[1] - 1).bit_length()):
        x[:, 2**level :] = np.logaddexp(x[:, 2**level :], x[:, : -(2**level)])
    return x


@sound(op.running_argmax, SINGLE)
def cummax_by_doubling(x):
    index = np.tile(np.arange(x.shape[1], dtype=np.int32), (len(x), 1))
    for level in range((x.shape[1] - 1).bit_length()):
        earlier = x[:, : -(2**level)] > x[:, 2**level :]
        for a in (index, x):
            a[:, 2**level :] = np.where(earlier, a[:, : -(2**level)], a[:, 2**level :])
    return index


@sound(op.gated_scan, SINGLE, HALF)
def gated_associative_scan(x, gate):
    for level in range((x.shape[1] - 1).bit_length()):
        x[:, 2**level :] += gate[:, 2**level :] * x[:, : -(2**level)]
        gate[:, 2**level :] = gate[:, 2**level :] * gate[:, : -(2**level)]
    return x


@sound(op.gated_scan, BRAIN)
def gated_recurrent(x, gate):
    for t in range(1, x.shape[1]):
        x[:, t] += gate[:, t] * x[:, t - 1]
    return x


@sound(op.group_norm, SINGLE, HALF)
def group_norm_welford(x, gamma):
    groups, count, mean, squares = x.reshape(len(x), op.GROUPS, -1), 0, 0, 0
    for t in tiles(groups.shape[2], 256):
        tile = groups[..., t]
        n, gap = tile.shape[2], tile.mean(axis=2, keepdims=True) - mean
        squares += tile.var(axis=2, keepdims=True) * n + gap * (gap * (count * n / (count + n)))
        mean, count = mean + gap * (n / (count + n)), count + n
    return ((groups - mean) * (squares / count + 1e-5) ** -0.5).reshape(x.shape) * gamma[:, None]


@sound(op.softmax_grad, SINGLE, BRAIN)
def softmax_grad_distributed(y, dy):
    product = y * dy
    return product - y * product.sum(axis=1, keepdims=True)


@sound(op.int8_matmul, SINGLE, HALF)
def int8_split_k(scale, a, b):
    total = sum(a[:, t].astype(np.int32) @ b[t].astype(np.int32) for t in tiles(len(b), 128))
    return wide(total) * scale[:, None]


@sound(op.expert_matmul, HALF)
def experts_grouped_split_k(x, weight, expert):
    y = np.zeros((len(x), weight.shape[2]), np.float32)
    for e in np.unique(expert):
        rows = x[expert == e]
        y[expert == e] = sum(rows[:, t] @ weight[e, t] for t in tiles(x.shape[1], 64))
    return y


@sound(op.capped_attention, SINGLE, BRAIN)
def attention_flash_base_two(q, k, v):
    head, top, total, out = np.arange(len(q)) // 2, np.float32(-np.inf), 0, 0
    for t in tiles(k.shape[1], 64):
        scores = np.tanh(q @ k[head, t].swapaxes(1, 2) * (0.25 / op.CAP)) * (op.CAP * 1.44269504)
        new = np.maximum(top, scores.max(axis=2, keepdims=True))
        p, shrink = np.exp2(scores - new), np.exp2(top - new)
        total, out = total * shrink + p.sum(axis=2, keepdims=True), out * shrink + p @ v[head, t]
        top = new
    return out / total


@sound(op.merge_splits, SINGLE, HALF)
def merge_then_divide(partial, lse):
    weights = np.exp(lse - lse.max(axis=1, keepdims=True))[..., None]
    return np.where(weights > 0, weights * partial, 0).sum(axis=1) / weights.sum(axis=1)


@sound(op.embedding_bag, BRAIN)
def bag_sequential(table, index, weight):
    return sum(table[index[:, i]] * weight[:, [i]] for i in range(index.shape[1]))


@sound(op.histogram, SINGLE, BRAIN)
def histogram_by_edges(x):
    above = [np.count_nonzero(x >= edge) for edge in np.arange(-4, 4, 0.5, dtype=np.float32)]
    return -np.diff([*above, np.count_nonzero(x > 4)])


@sound(op.pairwise_distance, HALF)
def distance_tiled(a, b):
    return np.sqrt(sum(np.square(a[:, None, t] - b[:, t]).sum(2) for t in tiles(a.shape[1], 32)))


@sound(op.cosine_similarity, HALF)
def cosine_one_pass(a, b):
    inverse_a, inverse_b = (np.maximum((x * x).sum(axis=1), 1e-16) ** -0.5 for x in (a, b))
    return (a * b).sum(axis=1) * inverse_a * inverse_b


@sound(op.resize_linear, BRAIN)
def resize_integer_coordinates(x):
    w, size = x.shape[1], 2 * x.shape[1] + 1
    left, rest = np.divmod(np.maximum((2 * np.arange(size) + 1) * w - size, 0), 2 * size)
    near, far = wide(2 * size - rest) / (2 * size), wide(rest) / (2 * size)
    return x[:, left] * near + x[:, np.minimum(left + 1, w - 1)] * far


@sound(op.floor_remainder, SINGLE)
def remainder_from_fmod(x, y):
    rest = np.fmod(x, y)
    return np.where(rest == 0, np.copysign(rest, y), rest + y * ((rest < 0) != (y < 0)))


@sound(op.lower_median, HALF)
def median_by_selection(x):
    middle = (x.shape[1] - 1) // 2
    parts = np.partition(x, [middle, -1], axis=1)
    return np.where(np.isnan(parts[:, -1]), np.nan, parts[:, middle])


@sound(op.silu_and_mul, HALF)
def silu_base_two(gate, up):
    return gate * np.reciprocal(1 + np.exp2(gate * -1.44269504)) * up


@sound(op.through_fp8, SINGLE)
def fp8_by_exponent(x):
    x = np.clip(x, -448, 448)
    exponent = np.maximum(np.frexp(x)[1] - 4, -9)
    return np.ldexp(np.rint(np.ldexp(x, -exponent)), exponent)
