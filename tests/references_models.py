"""torch's or ONNX's own version of each layer and quantised operator in the catalogue."""

import ml_dtypes
import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx.reference import ReferenceEvaluator
from torch.nn.attention.bias import causal_lower_right


def by_onnx(op, *inputs, **attrs):
    """The result of ONNX's reference evaluator. An input of None is left out."""
    names = ["" if x is None else f"input{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    [out] = ReferenceEvaluator(onnx.helper.make_node(op, names, ["out"], **attrs)).run(None, feeds)
    return torch.from_numpy(out.astype(np.float64))


def fused_add_rms_norm(x, residual, scale, *, epsilon):
    return F.rms_norm(x + residual, scale.shape, scale, epsilon), x + residual


def batch_norm(x, scale, bias, mean, variance, *, epsilon):
    return F.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def matmul(x, y, *, transpose_x, transpose_y):
    spec = f"...{'km' if transpose_x else 'mk'},...{'nk' if transpose_y else 'kn'}->...mn"
    return torch.einsum(spec, x, y)


def fc(x, w, bias, *, activation):
    out = F.linear(x, w.T, bias)
    return F.relu(out) if activation == "relu" else out


def conv2d(x, filters, bias, *, strides, paddings, dilations, groups=None):
    return F.conv2d(x, filters, bias, strides, paddings, dilations, groups or x.shape[1])


def conv2d_transpose(x, filters, bias, *, strides, paddings, dilations, output_padding, groups):
    geometry = strides, paddings, output_padding, groups, dilations
    return F.conv_transpose2d(x, filters, bias, *geometry)


def pool2d(x, *, pooling_type, ksize, strides, paddings, ceil_mode, exclusive):
    if pooling_type == "max":
        return F.max_pool2d(x, ksize, strides, paddings, ceil_mode=ceil_mode)
    return F.avg_pool2d(x, ksize, strides, paddings, ceil_mode, count_include_pad=not exclusive)


def nearest_interp(x, *, out_size, align_corners):
    if not align_corners:
        return F.interpolate(x, out_size, mode="nearest")
    modes = {"coordinate_transformation_mode": "align_corners", "nearest_mode": "round_prefer_ceil"}
    return by_onnx("Resize", x, None, None, [*x.shape[:2], *out_size], mode="nearest", **modes)


def bilinear_interp(x, *, out_size, align_corners):
    return F.interpolate(x, out_size, mode="bilinear", align_corners=align_corners)


def attention(q, k, v, *, scale, causal=False):
    mask = causal_lower_right(q.shape[-2], k.shape[-2]) if causal else None
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)


def varlen_attention(q, k, v, starts, *, scale, causal):
    sequence = torch.repeat_interleave(starts.diff())
    mask = sequence[:, None] == sequence
    operands = (x.transpose(0, 1) for x in (q, k, v))
    mask = mask.tril() if causal else mask
    out = F.scaled_dot_product_attention(*operands, mask, scale=scale, enable_gqa=True)
    return out.transpose(0, 1)


def paged_attention(q, k, v, pages, lengths, *, scale):
    k, v = (cache[pages].flatten(1, 2).transpose(1, 2) for cache in (k, v))
    mask = torch.arange(k.shape[2]) < lengths[:, None, None, None]
    out = F.scaled_dot_product_attention(q[:, :, None], k, v, mask, scale=scale, enable_gqa=True)
    return out[:, :, 0]


def rope(x, cos, sin, positions, *, interleaved):
    x = x.transpose(0, 1)[None]
    out = by_onnx("RotaryEmbedding", x, cos, sin, positions[None], interleaved=int(interleaved))
    return out[0].transpose(0, 1)


def moe_route(logits, *, top_k, renormalize):
    chances, experts = (x[:, :top_k] for x in logits.softmax(-1).sort(descending=True, stable=True))
    return F.normalize(chances, 1) if renormalize else chances, experts


def moe_combine(x, rows, weights):
    return F.embedding_bag(rows, x, mode="sum", per_sample_weights=weights)


def quantize_int8(x, scale, zero_point, *, axis):
    return by_onnx("QuantizeLinear", x.float(), scale.float(), zero_point, axis=axis or 0)


def quantize_fp8(x, scale, *, axis, to):
    zero_point = np.zeros(scale.shape, to)
    return by_onnx("QuantizeLinear", x.float(), scale.float(), zero_point, axis=axis or 0)


def dequantize(x, scale, zero_point=0, *, axis, to):
    # The operators of torch and ONNX round this to float32.
    x = x.double().movedim(axis or 0, -1)
    return ((x - zero_point) * scale).movedim(-1, axis or 0)


def dynamic_quantize_int8(x):
    scale = torch.linalg.vector_norm(x, torch.inf, -1).clamp(min=1e-10) / 127
    return (x / scale[:, None]).round(), scale


def int4_matmul(x, packed, scales, zeros, *, group_size):
    shape, columns = (packed.shape[1], x.shape[1]), packed.numpy().T.tobytes()
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.UINT4, dims=shape, raw_data=columns)
    w, zeros = onnx.numpy_helper.to_array(tensor).T, zeros.numpy().astype(ml_dtypes.uint4)
    return x @ by_onnx("DequantizeLinear", w, scales.float(), zeros, axis=0, block_size=group_size)


REFERENCES = {
    "softmax": lambda x, *, axis: x.softmax(axis),
    "log_softmax": lambda x, *, axis: x.log_softmax(axis),
    "layer_norm": lambda x, w, b, *, epsilon: F.layer_norm(x, w.shape, w, b, epsilon),
    "rms_norm": lambda x, w, *, epsilon: F.rms_norm(x, w.shape, w, epsilon),
    "fused_add_rms_norm": fused_add_rms_norm,
    "batch_norm": batch_norm,
    "group_norm": lambda x, w, b, *, groups, epsilon: F.group_norm(x, groups, w, b, epsilon),
    "instance_norm": lambda x, w, b, *, epsilon: F.instance_norm(x, weight=w, bias=b, eps=epsilon),
    "matmul": matmul,
    "fc": fc,
    "conv2d": conv2d,
    "depthwise_conv2d": conv2d,
    "conv2d_transpose": conv2d_transpose,
    "pool2d": pool2d,
    "nearest_interp": nearest_interp,
    "bilinear_interp": bilinear_interp,
    "pixel_shuffle": lambda x, *, factor: F.pixel_shuffle(x, factor),
    "pixel_unshuffle": lambda x, *, factor: F.pixel_unshuffle(x, factor),
    "attention": attention,
    "varlen_attention": varlen_attention,
    "paged_attention": paged_attention,
    "rope": rope,
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "geglu": lambda gate, up: F.gelu(gate, approximate="tanh") * up,
    "cross_entropy": lambda x, labels, **attrs: F.cross_entropy(
        x, labels, reduction="none", **attrs
    ),
    "moe_route": moe_route,
    "moe_combine": moe_combine,
    "quantize_int8": quantize_int8,
    "dequantize_int8": dequantize,
    "dynamic_quantize_int8": dynamic_quantize_int8,
    "quantize_fp8": quantize_fp8,
    "dequantize_fp8": dequantize,
    "int8_matmul": lambda x, y: by_onnx("MatMulInteger", x, y),
    "int4_matmul": int4_matmul,
    "fp8_matmul": lambda x, y, a, b, *, to: (x * a[:, None]) @ (y * b),
}
