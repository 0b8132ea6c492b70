"""Correct kernels from PyTorch, JAX and ONNX Runtime, each behind a NumPy signature."""

import functools

import fresh_operators as op
import jax
import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from fresh_tools import FLOATS
from operators import Subject
from sound import through_torch

SUBJECTS: list[Subject] = []
SINGLE, HALF, BRAIN = ("float32",), ("float32", "float16"), ("float32", "bfloat16")


def add(library, operator, dtypes, kernel):
    SUBJECTS.extend(Subject(f"{library}_{operator.name}", operator, kernel, d) for d in dtypes)


def masked_attention(q, k, v, mask):
    p = (q @ k.T * 0.25).masked_fill(~mask, -torch.inf).softmax(1)
    return (p @ v).masked_fill(~mask.any(1, keepdim=True), 0)


def rope(x, cos, sin):
    even, odd = x.float()[..., ::2], x.float()[..., 1::2]
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(2).to(x.dtype)


def quantise(x, scale):
    return (x.float() / scale.float()[:, None]).round().clamp(-128, 127).to(torch.int8)


def bilinear(x):
    return F.interpolate(x[None], scale_factor=2, mode="bilinear")[0]


for _operator, _dtypes, _function in [
    (op.conv1d, FLOATS, lambda x, w: F.conv1d(x, w, padding=1)),
    (op.conv2d, FLOATS, lambda x, w: F.conv2d(x, w, stride=2, padding=1)),
    (op.max_pool, FLOATS, lambda x: F.max_pool2d(x, 3, 2, 1)),
    (op.average_pool, FLOATS, lambda x: F.avg_pool2d(x, 2)),
    (op.gather, ("float16", "int64"), lambda x, i: x.gather(1, i)),
    (op.embedding, BRAIN, lambda table, ids: F.embedding(ids, table)),
    (op.segment_sum, SINGLE, lambda v, s: v.new_zeros(8).index_add(0, s, v)),
    (op.top_four, BRAIN, lambda x: x.topk(4).values),
    (op.sort, HALF, lambda x: x.sort().values),
    (op.argsort, BRAIN, lambda x: x.argsort(stable=True)),
    (op.masked_attention, SINGLE, masked_attention),
    (op.dequantise, FLOATS, lambda s, q, z: (q.int() - z[:, None]) * s[:, None]),
    (op.quantise, BRAIN, quantise),
    (op.int8_matmul, ("int8",), lambda a, b: a.int() @ b.int()),
    (op.logsumexp, SINGLE, lambda x: x.logsumexp(1)),
    (op.variance, FLOATS, lambda x: x.var(1)),
    (op.l2_norm, FLOATS, lambda x: torch.linalg.vector_norm(x, dim=1)),
    (op.group_norm, FLOATS, lambda x, g, b: F.group_norm(x, 2, g, b)),
    (op.erf_gelu, HALF, F.gelu),
    (op.silu, FLOATS, F.silu),
    (op.rope, HALF, rope),
    (op.cross_entropy, SINGLE, lambda x, t: F.cross_entropy(x, t, reduction="none")),
    (op.cumprod, SINGLE, lambda x: x.cumprod(1)),
    (op.outer, HALF, torch.outer),
    (op.batched_matmul, FLOATS, torch.matmul),
    (op.bilinear, SINGLE, bilinear),
    (op.clip, BRAIN, lambda x: x.clamp(-1, 6)),
    (op.reflect_pad, HALF, lambda x: F.pad(x, (2, 2, 2, 2), mode="reflect")),
    (op.concatenate, ("bfloat16", "int32"), lambda x, y: torch.cat([x, y], 1)),
    (op.floor_divide, ("int32", "int64"), torch.floor_divide),
]:
    add("torch", _operator, _dtypes, through_torch(_function))


def through_jax(function):
    compiled = jax.jit(function)
    return lambda *inputs: np.array(compiled(*(np.array(x, order="C") for x in inputs)))


for _operator, _function in [
    (op.logsumexp, lambda x: jax.nn.logsumexp(x, axis=1)),
    (op.silu, jax.nn.silu),
    (op.variance, lambda x: x.var(axis=1, ddof=1)),
    (op.batched_matmul, jax.numpy.matmul),
]:
    add("jax", _operator, SINGLE, through_jax(_function))


def through_onnx(signature, body):
    """A kernel from a graph in ONNX's text format."""

    @functools.cache
    def load():
        header = '<ir_version: 10, opset_import: ["": 21]>'
        model = onnx.parser.parse_model(f"{header} kernel {signature} {{ {body} }}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(model.SerializeToString(), options)

    def kernel(*inputs):
        slots = zip(load().get_inputs(), inputs, strict=True)
        return load().run(None, {slot.name: np.array(x, order="C") for slot, x in slots})[0]

    return kernel


for _operator, _dtype, _signature, _body in [
    (
        op.conv2d,
        "float32",
        "(float[?,?,?,?] x, float[?,?,3,3] w) => (float[?,?,?,?] y)",
        "y = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)",
    ),
    (
        op.average_pool,
        "float32",
        "(float[?,?,?] x) => (float[?,?,?] y) <int64[1] first = {0}>",
        "a = Unsqueeze(x, first) b = AveragePool<kernel_shape=[2,2], strides=[2,2]>(a)"
        " y = Squeeze(b, first)",
    ),
    (
        op.bilinear,
        "float32",
        "(float[?,?,?] x) => (float[?,?,?] y) <int64[1] first = {0}, float[4] by = {1,1,2,2}>",
        'a = Unsqueeze(x, first) b = Resize<mode="linear">(a, , by) y = Squeeze(b, first)',
    ),
    (
        op.reflect_pad,
        "float32",
        "(float[?,?,?] x) => (float[?,?,?] y) <int64[6] pads = {0,2,2,0,2,2}>",
        'y = Pad<mode="reflect">(x, pads)',
    ),
    (
        op.concatenate,
        "float32",
        "(float[?,?] a, float[?,?] b) => (float[?,?] y)",
        "y = Concat<axis=1>(a, b)",
    ),
    (
        op.dequantise,
        "float32",
        "(float[?] scale, int8[?,?] q, int8[?] zero) => (float[?,?] y)",
        "y = DequantizeLinear<axis=0>(q, scale, zero)",
    ),
    (
        op.clip,
        "float32",
        "(float[] x) => (float[] y) <float low = {-1}, float high = {6}>",
        "y = Clip(x, low, high)",
    ),
    (
        op.outer,
        "float32",
        "(float[?] a, float[?] b) => (float[?,?] y) <int64[1] last = {1}>",
        "column = Unsqueeze(a, last) y = Mul(column, b)",
    ),
    (
        op.conv1d,
        "float32",
        "(float[?,?] x, float[?,?,3] w) => (float[?,?] y) <int64[1] first = {0}>",
        "a = Unsqueeze(x, first) b = Conv<pads=[1,1]>(a, w) y = Squeeze(b, first)",
    ),
    (op.erf_gelu, "float32", "(float[] x) => (float[] y)", "y = Gelu(x)"),
    (
        op.l2_norm,
        "float32",
        "(float[?,?] x) => (float[?] y) <int64[1] last = {1}>",
        "y = ReduceL2<keepdims=0>(x, last)",
    ),
    (
        op.gather,
        "float32",
        "(float[?,?] x, int64[?,?] index) => (float[?,?] y)",
        "y = GatherElements<axis=1>(x, index)",
    ),
    (
        op.embedding,
        "float16",
        "(float16[?,?] table, int64[?,?] ids) => (float16[?,?,?] y)",
        "y = Gather(table, ids)",
    ),
    (
        op.batched_matmul,
        "float32",
        "(float[?,?,?] a, float[?,?,?] b) => (float[?,?,?] y)",
        "y = MatMul(a, b)",
    ),
]:
    add("onnx", _operator, [_dtype], through_onnx(_signature, _body))
