"""Products of matrices, windows, interpolation, indexing and attention."""

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from rows import softmax
from subjects import FLOATS, Operator, ints

import arena
from arena import Input, Size

IMAGE = {"x": "b c h w"}
HEADS = {"q": "h m d", "k": "h n d", "v": "h n d"}
BATCHED = f"{ints('first', 0)} " + " ".join(f"{x}4 = Unsqueeze({x}, first)" for x in "qkv")


def at_least(least, names):
    return {"sizes": {name: Size(min=least) for name in names}}


def windows(x, fill=0.0, stride=1):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill)
    return sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::stride, ::stride]


def doubled(x, axis):
    n = x.shape[axis]
    at = np.clip((np.arange(2 * n) + 0.5) / 2 - 0.5, 0, n - 1)
    low = np.floor(at).astype(int)
    share = (at - low).reshape((-1,) + (1,) * (3 - axis))
    return x.take(low, axis) * (1 - share) + x.take(np.minimum(low + 1, n - 1), axis) * share


def resize(mode):
    return (
        f'by = Constant<value_floats=[1.0, 1.0, 2.0, 2.0]>() out = Resize<mode="{mode}">(x, , by)'
    )


def jax_resize(method):
    return lambda x: jax.image.resize(x, (*x.shape[:2], 2 * x.shape[2], 2 * x.shape[3]), method)


def scatter_add(x, index, rows):
    out = x.copy()
    np.add.at(out, index, rows)
    return out


def attention(q, k, v, mask=True):
    scores = q @ k.transpose(0, 2, 1) / np.sqrt(q.shape[-1])
    return softmax(np.where(mask, scores, -np.inf)) @ v


def masked_attention(q, k, v, mask):
    arena.assume(mask.any(1).all())
    return attention(q, k, v, mask)


def torch_attention(q, k, v, mask=None, **keywords):
    return F.scaled_dot_product_attention(q[None], k[None], v[None], mask, **keywords)[0]


def jax_attention(q, k, v, mask=None, **keywords):
    heads = (x.swapaxes(0, 1) for x in (q, k, v))
    return jax.nn.dot_product_attention(*heads, mask=mask, **keywords).swapaxes(0, 1)


OPERATORS = [
    Operator(
        "matmul",
        {"a": "m k", "b": "k n"},
        np.matmul,
        torch.matmul,
        jnp.matmul,
        "out = MatMul(a, b)",
        (*FLOATS, "int32"),
    ),
    Operator("dot", {"a": "n", "b": "n"}, np.dot, torch.dot, jnp.dot, "out = MatMul(a, b)"),
    Operator(
        "matvec", {"a": "m k", "b": "k"}, np.matmul, torch.mv, jnp.matmul, "out = MatMul(a, b)"
    ),
    Operator(
        "bmm", {"a": "s m k", "b": "s k n"}, np.matmul, torch.bmm, jnp.matmul, "out = MatMul(a, b)"
    ),
    Operator(
        "linear",
        {"x": "m k", "w": "n k", "bias": "n"},
        lambda x, w, bias: x @ w.T + bias,
        F.linear,
        None,
        "out = Gemm<transB=1>(x, w, bias)",
    ),
    Operator(
        "cdist",
        {"x": "m k", "y": "n k"},
        lambda x, y: np.sqrt(((x[:, None] - y) ** 2).sum(2)),
        torch.cdist,
    ),
    Operator(
        "conv2d",
        IMAGE | {"weight": "o c 3 3"},
        lambda x, weight: np.einsum("bchwij,ocij->bohw", windows(x), weight),
        lambda x, weight: F.conv2d(x, weight, padding=1),
        lambda x, weight: jax.lax.conv(x, weight, (1, 1), "SAME"),
        "out = Conv<pads=[1, 1, 1, 1]>(x, weight)",
        options=at_least(1, "cohw"),
    ),
    Operator(
        "depthwise_conv2d",
        IMAGE | {"weight": "c 1 3 3", "bias": "c"},
        lambda x, weight, bias: (
            np.einsum("bchwij,cij->bchw", windows(x, stride=2), weight[:, 0]) + bias[:, None, None]
        ),
        lambda x, weight, bias: F.conv2d(x, weight, bias, 2, 1, groups=len(bias)),
        options=at_least(1, "chw"),
    ),
    Operator(
        "max_pool",
        IMAGE,
        lambda x: windows(x, -np.inf, 2).max((4, 5)),
        lambda x: F.max_pool2d(x, 3, 2, 1),
        lambda x: jax.lax.reduce_window(
            x, -np.inf, jax.lax.max, (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0), (0, 0), (1, 1), (1, 1)]
        ),
        "out = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(x)",
        options=at_least(1, "chw"),
    ),
    Operator(
        "avg_pool",
        IMAGE,
        lambda x: windows(x, stride=2).mean((4, 5)),
        lambda x: F.avg_pool2d(x, 3, 2, 1),
        onnx="out = AveragePool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], "
        "count_include_pad=1>(x)",
        options=at_least(1, "chw"),
    ),
    Operator(
        "global_avg_pool",
        IMAGE,
        lambda x: x.mean((2, 3), keepdims=True),
        lambda x: F.adaptive_avg_pool2d(x, 1),
        None,
        "out = GlobalAveragePool(x)",
        options=at_least(1, "chw"),
    ),
    Operator(
        "bilinear",
        IMAGE,
        lambda x: doubled(doubled(x, 2), 3),
        lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"),
        jax_resize("linear"),
        resize("linear"),
        options=at_least(1, "chw"),
    ),
    Operator(
        "nearest",
        IMAGE,
        lambda x: x.repeat(2, 2).repeat(2, 3),
        lambda x: F.interpolate(x, scale_factor=2),
        jax_resize("nearest"),
        resize("nearest"),
        options=at_least(1, "chw"),
    ),
    Operator(
        "gather",
        {"x": "m n", "index": Input("m k", index_of="n")},
        lambda x, index: np.take_along_axis(x, index, 1),
        lambda x, index: x.gather(1, index),
        lambda x, index: jnp.take_along_axis(x, index, 1),
        "out = GatherElements<axis=1>(x, index)",
        ("float32", "float16", "int64"),
    ),
    Operator(
        "scatter_add",
        {"x": "m n", "index": Input("k", index_of="m"), "rows": "k n"},
        scatter_add,
        lambda x, index, rows: x.index_add(0, index, rows),
        lambda x, index, rows: x.at[index].add(rows),
        f"{ints('last', 1)} at = Unsqueeze(index, last) "
        'out = ScatterND<reduction="add">(x, at, rows)',
        (*FLOATS, "int32"),
    ),
    Operator(
        "embedding_bag",
        {"table": "m n", "ids": Input("b k", index_of="m")},
        lambda table, ids: table[ids].sum(1),
        lambda table, ids: F.embedding_bag(ids, table, mode="sum"),
        options=at_least(1, "kn"),
    ),
    Operator(
        "attention",
        HEADS,
        attention,
        torch_attention,
        jax_attention,
        f"{BATCHED} y = Attention(q4, k4, v4) out = Squeeze(y, first)",
        options=at_least(1, "hmnd"),
    ),
    Operator(
        "causal_attention",
        HEADS,
        lambda q, k, v: attention(q, k, v, np.tri(q.shape[1], k.shape[1], dtype=bool)),
        lambda q, k, v: torch_attention(q, k, v, is_causal=True),
        lambda q, k, v: jax_attention(q, k, v, is_causal=True),
        f"{BATCHED} y = Attention<is_causal=1>(q4, k4, v4) out = Squeeze(y, first)",
        options=at_least(1, "hmnd"),
    ),
    Operator(
        "masked_attention",
        HEADS | {"mask": Input("m n", dtype="bool")},
        masked_attention,
        torch_attention,
        jax_attention,
        f"{BATCHED} y = Attention(q4, k4, v4, mask) out = Squeeze(y, first)",
        options=at_least(1, "hmnd"),
    ),
]
